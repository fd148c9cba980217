// The repository's conformance cases, and those under the folders that POOLING_CASES names, through the JavaScript API.

import { expect } from "@playwright/test";
import { check, filesIn, folders, runnableOn } from "./cases.js";
import { slow, test, withoutWebGpu } from "./support.js";

/** About how many of a folder's cases the everyday set runs on WebGPU, where each one compiles kernels. */
const [OWN_SPREAD, OTHER_SPREAD] = [24, 4];

const reductionOf = ({ reduce }) => (typeof reduce === "object" ? Object.keys(reduce)[0] : reduce);

/** Evenly spaced cases, and then one for each call, type and reduction that those miss. */
function spreadOf(lines, count) {
  const traits = (line) => {
    const { call, input, op } = JSON.parse(line);
    return [call, input?.dtype, reductionOf(op)];
  };
  // A case that must be refused never reaches the device.
  const valid = lines.filter((line) => !JSON.parse(line).error);
  const chosen = valid.filter((_, at) => (at * count) % valid.length < count);
  const covered = new Set(chosen.flatMap(traits));
  for (const line of valid) {
    if (traits(line).every((trait) => covered.has(trait))) continue;
    chosen.push(line);
    for (const trait of traits(line)) covered.add(trait);
  }
  return chosen;
}

/** Whether the manual promises that the CPU's light module has the code for a case. */
function isEveryday({ call, op, input, weights, output }) {
  const isRare =
    ["median", "quantile", "mode", "lp", "var", "std", "gradient", "tophat", "blackhat"].includes(reductionOf(op)) ||
    ["footprint", "minCount", "nodata"].some((option) => op[option] !== undefined) ||
    op.nan === "ignore";
  const isWeighted = weights || (op.window?.area && !["max", "min"].includes(op.reduce));
  return call === "pool" && !isRare && !isWeighted && !/[iu]32|64/.test(input.dtype) && !/64/.test(output?.dtype);
}

async function expectToPass(page, lines, demanded, backend) {
  expect(lines.length, "the number of cases").toBeGreaterThan(0);
  expect(await page.evaluate(check, { lines, backend: demanded })).toEqual({ backend, failures: [] });
}

for (const { title, folder, recursive } of folders) {
  const files = filesIn(folder, recursive);
  const all = files.flatMap(({ lines }) => lines);
  const onGpu = runnableOn("gpu", files);
  const spread = spreadOf(
    onGpu.flatMap(({ lines }) => lines),
    recursive ? OTHER_SPREAD : OWN_SPREAD,
  );

  test(`all ${all.length} cases of ${title} pass with WebGPU off`, async ({ playwright, launchOptions, baseURL }) => {
    expect(files.length, `the number of .jsonl files in ${folder}`).toBeGreaterThan(0);
    await withoutWebGpu({ playwright, launchOptions, baseURL }, async (page) => {
      await page.goto("/plain");
      for (const { lines } of files) await expectToPass(page, lines, undefined, "cpu");
    });
  });

  test(`the CPU's light module passes the everyday cases of ${title}, and fails none`, async ({ plain }) => {
    await plain.route("**/pooling_cpu_bg.wasm", (route) => route.abort());
    const { failures } = await plain.evaluate(check, { lines: all, backend: "cpu" });
    expect(failures.filter((failure) => !failure.includes("couldn't be loaded"))).toEqual([]);
    const names = new Set(failures.map((failure) => failure.split(": PoolingError")[0]));
    const everyday = all.map((line) => JSON.parse(line)).filter(isEveryday);
    expect(everyday.length, "the number of everyday cases").toBeGreaterThan(0);
    expect(everyday.map(({ name }) => name).filter((name) => names.has(name))).toEqual([]);
  });

  test(`a spread of ${spread.length} cases of ${title} passes on WebGPU`, ({ plain }) =>
    expectToPass(plain, spread, "gpu", "gpu"));

  for (const { name, lines } of onGpu) {
    slow(test)(`the ${lines.length} cases of ${title}/${name} pass on WebGPU`, ({ plain }) =>
      expectToPass(plain, lines, "gpu", "gpu"),
    );
  }
}
