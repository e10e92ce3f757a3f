// The links between the views of one test.

import { testsOf } from "../core/catalogue.js";
import { h, refill, set } from "../core/dom.js";
import { href, viewOf, VIEWS } from "../core/place.js";
import { here } from "../core/router.js";
import { onSubject, subject } from "../core/subject.js";
import { icon } from "../parts/icons.js";

const links = VIEWS.map((name) => h("a", {}, name[0].toUpperCase() + name.slice(1)));
const current = h("div.current-test");
export const tabs = h("nav.tabs", { "aria-label": "Views" }, links, current);

onSubject(async ({ run, test, stop }) => {
  VIEWS.forEach((view, at) => {
    const target = view === "replay" && stop ? stop : { view: view === "brief" ? null : view, run, test };
    set(links[at], { href: href(target), "aria-current": view === viewOf(here()) ? "page" : null });
  });
  const all = run && test ? await testsOf(run).catch(() => undefined) : undefined;
  const found = all?.tests.find(({ id }) => id === subject().test);
  refill(
    current,
    found,
    () =>
      found && [
        h(`span.status.${found.status}`, {}, icon(found.status)),
        h("span", { title: found.name }, found.name),
      ],
  );
});
