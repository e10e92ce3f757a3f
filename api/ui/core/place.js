// A place is what the page shows, as its URL's parameters. This turns places into URLs and commands, and back.

import { ID, runOf } from "./names.js";

const PARAMETERS = /** @type {const} */ ([
  ...["view", "run", "test", "frame", "step", "line", "watch"],
  ...["why", "writes", "of", "at"],
  ...["fn", "file", "where", "show", "within"],
  ...["a", "b", "exact", "parting"],
  ...["depth", "fold", "offset"],
]);
export const VIEWS = /** @type {const} */ (["brief", "replay", "search", "errors", "diagram", "compare"]);

/** @typedef {Partial<Record<(typeof PARAMETERS)[number], string>>} Place */
/** @typedef {Partial<Record<(typeof PARAMETERS)[number], string | number | null>>} Target */
/** @typedef {(typeof VIEWS)[number]} ViewName */

/**
 * @param {Target} place
 * @returns {ViewName}
 */
export const viewOf = (place) => VIEWS.find((it) => it === place.view) ?? (place.frame ? "replay" : "brief");

/**
 * The run that a place names, itself or by an id.
 * @param {Place} place
 */
export const runAt = (place) => runOf(place.frame) ?? runOf(place.test) ?? place.run ?? runOf(place.a);

/** @param {string} query */
export function parse(query) {
  const given = new URLSearchParams(query);
  /** @type {Place} */
  const place = {};
  for (const name of PARAMETERS) {
    const value = given.get(name);
    if (value) place[name] = value;
  }
  return place;
}

/** @param {Target} place */
export function href(place) {
  const query = new URLSearchParams();
  const isRunImplied = [place.frame, place.test].some((id) => runOf(String(id)));
  for (const name of PARAMETERS) {
    const value = place[name];
    if (value != null && value !== "" && !(name === "run" && isRunImplied)) query.set(name, String(value));
  }
  return `?${query}`;
}

const OF_A_FRAME = ["frame", "eval", "step", "listing", "caller", "stack", "tree", "repro"];

/**
 * The view that shows the answer to a question.
 * @param {string} question
 * @param {Record<string, string | undefined>} params
 * @returns {Place | undefined}
 */
function answering(question, { id: frame, run, test, step, expr, ...rest }) {
  const scope = { run, test };
  switch (question) {
    case "brief":
    case "tests":
      return scope;
    case "why":
    case "writes":
      return { ...scope, frame, step: step ?? "end", [question]: expr ?? "return", at: step };
    case "frames":
      return { ...scope, view: "search", ...rest, within: test && "test" };
    case "diff":
      return { ...scope, view: "compare", ...rest };
    case "errors":
    case "diagram":
      return { ...scope, view: question, frame, ...rest };
    default:
      return OF_A_FRAME.includes(question) ? { ...scope, frame, step, watch: expr } : undefined;
  }
}

/**
 * The place for a request that a reply offers, such as `/frames/k7q2m-4/why?expr=sum`.
 * @param {string} request
 */
export function ofRequest(request) {
  const url = new URL(request, "http://localhost");
  const params = Object.fromEntries(url.searchParams);
  const [, route, id, question] = url.pathname.split("/");
  if (route === "ui") return parse(url.search);
  if (!id) return answering(route, params);
  return answering(question ?? "frame", { ...params, id: decodeURIComponent(id) });
}

/** @type {Record<string, string[]>} */
const POSITIONALS = { frames: ["fn"], diff: ["a", "b"] };

/** @param {string} command */
function ofCommand(command) {
  const quoted = command.match(/(?:'[^']*'|"[^"]*"|\\.|[^\s'"\\])+/g) ?? [];
  const [, question, ...words] = quoted.map((word) => word.replace(/'([^']*)'|"([^"]*)"|\\(.)/g, "$1$2$3"));
  const positionals = [...(POSITIONALS[question] ?? ["id", "expr"])];
  /** @type {Record<string, string>} */
  const params = {};
  for (let at = 0; at < words.length; at++) {
    const flag = words[at].match(/^--([a-z]+)(?:=(.*))?$/s);
    if (!flag) params[positionals.shift() ?? ""] = words[at];
    else if (flag[1] !== "json") params[flag[1]] = flag[2] ?? words[++at] ?? "true";
  }
  return answering(question, params);
}

/**
 * The place that an id, `NAME@3`, a URL or a `backstory` command stands for.
 * @param {string} text
 * @returns {Place | undefined}
 */
export function ofPasted(text) {
  const bare = text.replace(/^\[(.*)\]$/, "$1").replace(/^\$ /, "");
  const id = bare.match(ID);
  if (id) return id[2] ? { test: bare } : { frame: bare };
  if (/^\S+@-?\d+$/.test(bare) && !bare.includes("/")) return { frame: bare };
  if (bare.startsWith("backstory ")) return ofCommand(bare);
  try {
    return /^(https?:\/)?\//.test(bare) ? ofRequest(bare) : undefined;
  } catch {
    return undefined;
  }
}

/** @param {string} word */
const quote = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/**
 * @param {(string | undefined)[]} words
 * @param {Record<string, string | undefined>} flags
 */
function command(words, flags) {
  const options = Object.entries(flags).flatMap(([name, value]) => {
    if (!value) return [];
    return value.startsWith("-") ? [`--${name}=${value}`] : [`--${name}`, value];
  });
  return ["backstory", ...words, ...options].flatMap((word) => (word ? [quote(word)] : [])).join(" ");
}

/**
 * The command that tells an agent what a place shows.
 * @param {Place} place
 */
export function commandFor(place) {
  const { frame, step, test, why, writes, fn, file, where, show, depth, fold } = place;
  const scope = { test, run: runOf(test) ? undefined : place.run };
  switch (viewOf(place)) {
    case "replay":
      if (why ?? writes) {
        return command([why ? "why" : "writes", place.of ?? frame, why ?? writes], { step: place.at });
      }
      return command(["eval", frame, place.watch?.replace(/^-.*/s, "($&)")], { step });
    case "search":
      return command([fn || file ? "frames" : "functions", fn], {
        ...(place.within ? scope : { run: runAt(place) }),
        ...{ file, where, show },
      });
    case "compare":
      return command(["diff", place.a, place.b], { exact: place.exact, run: runAt(place) });
    case "diagram":
      return command(["diagram", frame], { ...(frame ? {} : scope), depth, fold });
    default:
      return command([viewOf(place)], scope);
  }
}
