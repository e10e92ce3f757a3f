//! What a recorded source file declares. Debug information has no traits, privacy or re-exports.

use super::types::Type;

/// The parser recurses as deep as the source nests.
const STACK_BYTES: usize = 64 << 20;

/// Parses on a thread of its own, since the parser keeps each text for as long as its thread lives.
pub(super) fn parsing<T: Send>(parse: impl FnOnce() -> T + Send) -> Option<T> {
    std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, parse).ok()?.join().ok()
    })
}

#[derive(Default)]
pub(super) struct Declarations {
    pub definitions: Vec<Definition>,
    pub functions: Vec<Signature>,
    /// Each name that a `use` brings into a module, with the path before it.
    pub imports: Vec<(Vec<String>, String, String)>,
}

#[derive(Clone)]
pub(super) struct Definition {
    /// The modules around it within its file.
    pub modules: Vec<String>,
    pub name: String,
    pub generics: Vec<String>,
    pub body: Body,
}

#[derive(Clone)]
pub(super) enum Body {
    Struct(Fields),
    Enum(Vec<(String, Fields)>),
    Alias(Type),
    Trait,
}

#[derive(Clone)]
pub(super) struct Fields {
    pub brackets: (&'static str, &'static str),
    pub list: Vec<Field>,
}

#[derive(Clone)]
pub(super) struct Field {
    /// In a tuple, its position.
    pub name: String,
    pub declared: Type,
    pub visibility: Visibility,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Visibility {
    Module,
    Parent,
    Crate,
    Public,
}

#[derive(Clone, Default)]
pub(super) struct Scope {
    pub modules: Vec<String>,
    /// The line that closes the innermost of those.
    pub closing_line: Option<usize>,
    pub owner: Option<Type>,
    pub of_trait: Option<Type>,
    pub generics: Vec<String>,
}

#[derive(Clone)]
pub(super) struct Signature {
    pub scope: Scope,
    pub name: String,
    pub lines: std::ops::RangeInclusive<usize>,
    /// Its own generic parameters.
    pub generics: Vec<String>,
    /// A parameter that is a pattern has no name.
    pub parameters: Vec<(Option<String>, Type)>,
    /// For each parameter that is a closure, the number of its own.
    pub arities: Vec<Option<usize>>,
    pub result: Option<Type>,
    pub is_async: bool,
    pub is_unsafe: bool,
}

fn generics(generics: &syn::Generics) -> Vec<String> {
    let names = generics.params.iter().filter_map(|parameter| match parameter {
        syn::GenericParam::Type(it) => Some(it.ident.to_string()),
        syn::GenericParam::Const(it) => Some(it.ident.to_string()),
        syn::GenericParam::Lifetime(_) => None,
    });
    names.collect()
}

fn fields(fields: &syn::Fields, is_variant: bool) -> Fields {
    let field = |(at, field): (usize, &syn::Field)| Field {
        name: field.ident.as_ref().map_or(at.to_string(), ToString::to_string),
        declared: Type::of(&field.ty),
        visibility: match &field.vis {
            syn::Visibility::Inherited if !is_variant => Visibility::Module,
            syn::Visibility::Restricted(it) if it.path.is_ident("crate") => Visibility::Crate,
            syn::Visibility::Restricted(it) if it.path.is_ident("super") => Visibility::Parent,
            syn::Visibility::Restricted(_) => Visibility::Module,
            _ => Visibility::Public,
        },
    };
    let brackets = match fields {
        syn::Fields::Named(_) => (" { ", " }"),
        syn::Fields::Unnamed(_) => ("(", ")"),
        syn::Fields::Unit => ("", ""),
    };
    Fields { brackets, list: fields.iter().enumerate().map(field).collect() }
}

fn arity(parameter: &syn::FnArg, generics: &syn::Generics) -> Option<usize> {
    let syn::FnArg::Typed(parameter) = parameter else { return None };
    let (declared, mut bounds) = (Type::of(&parameter.ty), Vec::new());
    if let syn::Type::ImplTrait(it) = &*parameter.ty {
        bounds.extend(&it.bounds);
    }
    bounds.extend(generics.type_params().filter(|it| it.ident == declared.name()).flat_map(|it| &it.bounds));
    for predicate in generics.where_clause.iter().flat_map(|clause| &clause.predicates) {
        if let syn::WherePredicate::Type(it) = predicate
            && Type::of(&it.bounded_ty) == declared
        {
            bounds.extend(&it.bounds);
        }
    }
    bounds.into_iter().find_map(|bound| {
        let syn::TypeParamBound::Trait(bound) = bound else { return None };
        let syn::PathArguments::Parenthesized(call) = &bound.path.segments.last()?.arguments else {
            return None;
        };
        Some(call.inputs.len())
    })
}

impl Declarations {
    /// A file that does not parse declares nothing.
    pub fn parse(source: &str) -> Self {
        let parse = || {
            let mut found = Self::default();
            found.add_all(&syn::parse_file(source).ok()?.items, &Scope::default());
            Some(found)
        };
        parsing(parse).flatten().unwrap_or_default()
    }

    fn add_all(&mut self, items: &[syn::Item], scope: &Scope) {
        items.iter().for_each(|item| self.add(item, scope));
    }

    fn add(&mut self, item: &syn::Item, scope: &Scope) {
        let mut define = |name: &syn::Ident, parameters, body| {
            let (modules, name) = (scope.modules.clone(), name.to_string());
            self.definitions.push(Definition { modules, name, generics: generics(parameters), body });
        };
        match item {
            syn::Item::Struct(it) => define(&it.ident, &it.generics, Body::Struct(fields(&it.fields, false))),
            syn::Item::Enum(it) => {
                let variants = it.variants.iter().map(|it| (it.ident.to_string(), fields(&it.fields, true)));
                define(&it.ident, &it.generics, Body::Enum(variants.collect()));
            }
            syn::Item::Type(it) => define(&it.ident, &it.generics, Body::Alias(Type::of(&it.ty))),
            syn::Item::Trait(it) => {
                define(&it.ident, &it.generics, Body::Trait);
                let of_trait = Some(Type::of_path(&it.ident.clone().into()));
                let scope = Scope { of_trait, generics: vec!["Self".to_owned()], ..scope.clone() };
                for item in &it.items {
                    if let syn::TraitItem::Fn(syn::TraitItemFn { sig, default: Some(body), .. }) = item {
                        self.add_function(sig, body, &scope);
                    }
                }
            }
            syn::Item::Impl(it) => {
                let scope = Scope {
                    owner: Some(Type::of(&it.self_ty)),
                    of_trait: it.trait_.as_ref().map(|(_, path, _)| Type::of_path(path)),
                    generics: generics(&it.generics),
                    ..scope.clone()
                };
                for item in &it.items {
                    if let syn::ImplItem::Fn(it) = item {
                        self.add_function(&it.sig, &it.block, &scope);
                    }
                }
            }
            syn::Item::Fn(it) => self.add_function(&it.sig, &it.block, scope),
            syn::Item::Mod(syn::ItemMod { ident, content: Some((braces, items)), .. }) => {
                let modules = [&scope.modules[..], &[ident.to_string()]].concat();
                let closing_line = Some(braces.span.close().start().line);
                self.add_all(items, &Scope { modules, closing_line, ..Scope::default() });
            }
            syn::Item::Use(it) => self.add_import(&it.tree, "", scope),
            // Crates wrap plain items in macros that only add a `cfg`.
            syn::Item::Macro(it) if it.ident.is_none() => {
                it.mac.parse_body::<syn::File>().iter().for_each(|body| self.add_all(&body.items, scope))
            }
            _ => {}
        }
    }

    fn add_import(&mut self, tree: &syn::UseTree, prefix: &str, scope: &Scope) {
        match tree {
            syn::UseTree::Path(it) => self.add_import(&it.tree, &format!("{prefix}{}::", it.ident), scope),
            syn::UseTree::Group(it) => it.items.iter().for_each(|tree| self.add_import(tree, prefix, scope)),
            syn::UseTree::Name(it) => {
                self.imports.push((scope.modules.clone(), it.ident.to_string(), prefix.to_owned()))
            }
            syn::UseTree::Rename(_) | syn::UseTree::Glob(_) => {}
        }
    }

    fn add_function(&mut self, signature: &syn::Signature, body: &syn::Block, scope: &Scope) {
        let parameter = |input: &syn::FnArg| match input {
            syn::FnArg::Receiver(it) => (Some("self".to_owned()), Type::of(&it.ty)),
            syn::FnArg::Typed(it) => match &*it.pat {
                syn::Pat::Ident(name) => (Some(name.ident.to_string()), Type::of(&it.ty)),
                _ => (None, Type::of(&it.ty)),
            },
        };
        self.functions.push(Signature {
            scope: scope.clone(),
            name: signature.ident.to_string(),
            lines: signature.fn_token.span.start().line..=body.brace_token.span.close().start().line,
            generics: generics(&signature.generics),
            parameters: signature.inputs.iter().map(parameter).collect(),
            arities: signature.inputs.iter().map(|input| arity(input, &signature.generics)).collect(),
            result: match &signature.output {
                syn::ReturnType::Type(_, result) => Some(Type::of(result)),
                syn::ReturnType::Default => None,
            },
            is_async: signature.asyncness.is_some(),
            is_unsafe: signature.unsafety.is_some(),
        });
    }
}
