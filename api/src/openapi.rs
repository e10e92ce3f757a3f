//! The OpenAPI document, from the questions' definitions and the types of their replies.

use backstory_query::{Kind, Param, Problem, QUESTIONS, Question};
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

pub(crate) fn document() -> Value {
    let settings = SchemaSettings::draft2020_12().for_serialize();
    let mut schemas =
        settings.with(|set| set.definitions_path = "/components/schemas".into()).into_generator();
    let problem = schemas.subschema_for::<Problem>();

    let mut paths = Map::new();
    for question in QUESTIONS {
        let responses = json!({
            "200": {
                "description": question.summary,
                "content": {
                    "application/json": {"schema": (question.schema)(&mut schemas)},
                    "text/plain": {"schema": {"type": "string"}},
                },
            },
            // The HTTP library refuses these before backstory sees them.
            "414": {"description": "The URL has over 64 KiB; POST the parameters instead. There is no body"},
            "431": {"description": "The request's head has over 128 KiB. There is no body"},
            "default": {
                "description": "400 for a malformed request; 404 for an unknown run, test, function or frame",
                "content": {"application/problem+json": {"schema": problem}},
            },
        });
        paths.insert(question.route.to_owned(), operations(question, &responses));
    }
    for (route, id, summary, media_type) in [
        ("/", "guide", "A short guide", "text/plain"),
        ("/ui", "ui", "The page for people", "text/html"),
        ("/openapi.json", "openapi", "This document", "application/json"),
    ] {
        let responses = json!({"200": {"description": summary, "content": {media_type: {}}}});
        paths.insert(
            route.to_owned(),
            json!({"get": {"operationId": id, "summary": summary, "responses": responses}}),
        );
    }

    let responses = json!({"default": {"description": "A JSON-RPC response"}});
    let summary = "The Model Context Protocol, over streamable HTTP";
    paths.insert(
        "/mcp".to_owned(),
        json!({"post": {"operationId": "mcp", "summary": summary, "responses": responses}}),
    );
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "backstory",
            "version": env!("CARGO_PKG_VERSION"),
            "description": "Questions about a recorded test run.",
        },
        "paths": paths,
        "components": {
            "schemas": schemas.take_definitions(true),
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
        // Only a server that was given a token demands it.
        "security": [{}, {"token": []}],
    })
}

fn operations(question: &Question, responses: &Value) -> Value {
    let (in_route, others): (Vec<&Param>, Vec<&Param>) =
        question.params().partition(|param| question.is_in_route(param));
    let parameters = |params: &[&Param], place: &str| -> Vec<Value> {
        let parameter = |param: &&Param| json!({"name": param.name, "in": place, "required": param.required, "schema": schema(param)});
        params.iter().map(parameter).collect()
    };
    let properties: Map<_, _> = others.iter().map(|param| (param.name.to_owned(), schema(param))).collect();
    let required: Vec<_> = others.iter().filter(|param| param.required).map(|param| param.name).collect();
    let mut operations = json!({
        "parameters": parameters(&in_route, "path"),
        "get": {
            "operationId": question.name,
            "summary": question.summary,
            "parameters": parameters(&others, "query"),
            "responses": responses,
        },
        "post": {
            "operationId": format!("{}_by_post", question.name),
            "summary": question.summary,
            "requestBody": {
                "required": !required.is_empty(),
                "content": {"application/json": {"schema": {
                    "type": "object",
                    "properties": properties,
                    "required": required,
                    "additionalProperties": false,
                }}},
            },
            "responses": responses,
        },
    });
    if let Some(operations) = operations.as_object_mut().filter(|_| question.writes()) {
        operations.remove("get");
        operations["post"]["operationId"] = question.name.into();
    }
    operations
}

fn schema(param: &Param) -> Value {
    let mut schema = match param.kind {
        Kind::Text { max_bytes } => json!({"type": "string", "maxLength": max_bytes}),
        Kind::Number { min, max } => json!({"type": "integer", "minimum": min, "maximum": max}),
        Kind::Choice(choices) => json!({"type": "string", "enum": choices}),
        Kind::Bool => json!({"type": "boolean"}),
    };
    schema["description"] = param.help.into();
    schema
}
