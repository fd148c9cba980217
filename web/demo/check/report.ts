// What has been found, in words and as Markdown.

import { version } from "../../package.json";
import type { Outcome, Step } from "./steps.js";
import { CONTENDERS, type Timing } from "./timing.js";

export interface Findings {
  readonly adapter: string;
  readonly caution: string;
  readonly steps: readonly Step[];
  readonly outcomes: readonly Outcome[];
  readonly timings: readonly Timing[];
  readonly state: "running" | "stopped" | "finished";
}

export function milliseconds(time: number): string {
  return `${Number(time.toPrecision(3))} ms`;
}

export function verdict({ steps, outcomes, state }: Findings): string {
  const failed = outcomes.filter(({ failure }) => failure).length;
  const found =
    failed > 0
      ? `${failed} of ${outcomes.length} checks failed.`
      : `${outcomes.length} checks passed, and none failed.`;
  const left = steps.length - outcomes.length;
  const why = state === "stopped" ? "It was stopped" : "Time ran out";
  return state === "running" || left === 0 ? found : `${found} ${why} before the other ${left}.`;
}

/** For each group, how many of its steps have passed and failed, and how many it has. */
export function tallies({
  steps,
  outcomes,
}: Findings): { group: string; passed: number; failed: number; all: number }[] {
  return [...new Set(steps.map(({ group }) => group))].map((group) => {
    const own = outcomes.filter(({ step }) => step.group === group);
    const failed = own.filter(({ failure }) => failure).length;
    return { group, passed: own.length - failed, failed, all: steps.filter((step) => step.group === group).length };
  });
}

/** A driver's words stay words. */
function escaped(text: string): string {
  return text.replace(/[\\`*_[\]<>|&#~@]/g, "\\$&");
}

function table(head: readonly string[], rows: readonly (readonly (string | number)[])[]): string {
  const line = (cells: readonly (string | number)[]): string =>
    `| ${cells.map((it) => escaped(String(it))).join(" | ")} |`;
  return rows.length === 0 ? "" : [head, head.map(() => "---"), ...rows].map(line).join("\n");
}

export function markdown(findings: Findings): string {
  const { adapter, caution, outcomes, timings } = findings;
  const failures = outcomes.flatMap(({ step, failure }) =>
    failure ? [[step.name, failure.fault, failure.detail]] : [],
  );
  const parts = [
    `## wgpu-pooling ${version} on ${escaped(adapter)}`,
    escaped(navigator.userAgent),
    caution,
    `**${verdict(findings)}**`,
    table(
      ["checks", "passed", "failed", "of"],
      tallies(findings).map(({ group, passed, failed, all }) => [group, passed, failed, all]),
    ),
    table(["check", "fault", "detail"], failures),
    table(
      ["job", ...CONTENDERS],
      timings.map((timing) => [timing.name, ...CONTENDERS.map((name) => milliseconds(timing.milliseconds[name]))]),
    ),
  ];
  return `${parts.filter(Boolean).join("\n\n")}\n`;
}
