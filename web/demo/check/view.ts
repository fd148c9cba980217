// Draws the findings: a line for each group, each failure, and a chart of the times.

import { create, element, say } from "../page.js";
import { type Findings, markdown, milliseconds, tallies, verdict } from "./report.js";
import { CONTENDERS, type Timing } from "./timing.js";

function bars({ name, milliseconds: times }: Timing): HTMLElement {
  const longest = Math.max(...Object.values(times));
  const rows = CONTENDERS.map((contender) => {
    const bar = create("i", { className: contender === CONTENDERS[0] ? "ours" : "" });
    bar.style.width = `${(100 * times[contender]) / longest}%`;
    return create("li", {}, create("span", {}, contender), create("span", {}, bar), milliseconds(times[contender]));
  });
  const [title = "", job = ""] = name.split(": ");
  return create("figure", {}, create("figcaption", {}, create("b", {}, title), job), create("ul", {}, ...rows));
}

export function show(findings: Findings): void {
  const groups = tallies(findings).map(({ group, passed, failed, all }) =>
    create(
      "li",
      { className: failed > 0 ? "failed" : passed === all ? "passed" : "" },
      `${group}: ${passed} of ${all}`,
    ),
  );
  const failures = findings.outcomes.flatMap(({ step, failure }) =>
    failure
      ? create("li", { className: "message" }, create("b", {}, failure.fault), ` in ${step.name}. ${failure.detail}`)
      : [],
  );
  say("verdict", verdict(findings));
  element("groups", HTMLElement).replaceChildren(...groups);
  element("failures", HTMLElement).replaceChildren(...failures);
  element("chart", HTMLElement).replaceChildren(...findings.timings.map(bars));
  element("report", HTMLTextAreaElement).value = markdown(findings);
  say("copy", "Copy as Markdown");
  element("answers", HTMLElement).hidden = false;
  element("speed", HTMLElement).hidden = findings.timings.length === 0;
  element("sharing", HTMLElement).hidden = findings.state === "running";
}
