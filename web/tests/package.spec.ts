// The packed tarball, as bundlers and type checkers see it.

import { execSync, spawn } from "node:child_process";
import { cpSync, existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "@playwright/test";
import { examplesIn } from "./examples.js";
import { test } from "./project.js";
import { serve, slow, WEB } from "./support.js";

const { devDependencies } = JSON.parse(readFileSync(join(WEB, "package.json")));
const PAGE = '<!doctype html><script type="module" src="/main.ts"></script>';

const PROGRAM = `import { createPooler, Job, PoolingError, type Pool } from "wgpu-pooling";

const pooler = await createPooler({ backend: "gpu" });
const input = { data: new Float32Array([1, 9, 2, 4]), shape: [1, 1, 4] };
const { data, shape, indices } = await pooler.run({ reduce: "max", window: 2, indices: "plane" }, input);
const precise: [Float32Array<ArrayBuffer>, number[], Uint32Array] = [data, shape, indices];
const onCpu = await (await createPooler({ backend: "cpu" })).run({ reduce: "min", window: 4 }, input);
document.title = JSON.stringify([...precise, onCpu.data].map((part) => [...part]));

export async function typesOnly(image: ImageData, op: Pool, error: PoolingError) {
  const pixels = { data: image.data as Uint8ClampedArray, shape: [1, image.height, image.width, 4] };
  new ImageData((await pooler.run({ reduce: "avg", window: 2 }, pixels)).data, 1);
  const real: Float32Array = (await pooler.run({ reduce: "avg", window: 2, outputType: "f32" }, pixels)).data;
  const buffer: GPUBuffer = pooler.gpu.createTensor(Job.forward(op, input).output).buffer;
  // @ts-expect-error
  (await createPooler()).gpu.device;
  const half: Float16Array = (await pooler.run({ reduce: "max", window: 2 }, { data: new Float16Array(4), shape })).data;
  // @ts-expect-error
  await pooler.run({ reduce: "mean", window: 2 }, input);
  // @ts-expect-error
  await pooler.run({ reduce: "max", window: 2, strides: 2 }, input);
  // @ts-expect-error
  await pooler.run(op, { data: [1, 2, 3, 4], shape });
  return [real, buffer, half, error.code === "limit"];
}
`;

const STRICT = { strict: true, noEmit: true, skipLibCheck: false, target: "esnext", module: "esnext", types: [] };
const ANSWER = "[[9,4],[1,1,2],[1,3],[1]]";

/** Starts the project's own Vite, and gives its address. */
async function startVite({ folder, afterwards }) {
  const vite = spawn("node", ["node_modules/vite/bin/vite.js", "--host", "127.0.0.1", "--port", "0"], {
    cwd: folder,
    env: { ...process.env, FORCE_COLOR: undefined, NO_COLOR: "1" },
  });
  afterwards(() => vite.kill());
  for await (const text of vite.stdout.iterator({ destroyOnReturn: false })) {
    const address = /http:\S+/.exec(text);
    if (address) return address[0];
  }
  throw new Error("Vite didn't start");
}

slow(test)("in an empty Vite project, it type-checks strictly and pools", async ({ page, project }) => {
  project.write({
    "tsconfig.json": { compilerOptions: { ...STRICT, moduleResolution: "bundler" } },
    "index.html": PAGE,
    "main.ts": PROGRAM,
  });
  await project.install(`vite@${devDependencies.vite}`, `typescript@${devDependencies.typescript}`);
  await project.run("npx tsc && npx vite build");

  const installed = join(project.installed, "dist");
  for (const file of readdirSync(installed, { recursive: true }).filter((name) => name.endsWith(".d.ts"))) {
    expect(readFileSync(join(installed, file), "utf8").replaceAll(/\/\*.*?\*\//gs, ""), file).not.toMatch(/\bany\b/);
  }

  const built = await serve(join(project.folder, "dist"));
  project.afterwards(built.close);
  for (const address of [`${built.address}/`, await startVite(project)]) {
    await page.goto(address);
    await expect(page).toHaveTitle(ANSWER);
  }
});

/** With the usual entry, either the page works or its error names the other entry. With that one, it works. */
const BOTH_ENTRIES = {
  "inline.ts": PROGRAM.replace('"wgpu-pooling"', '"wgpu-pooling/inline"'),
  "usual.ts": `import { createPooler } from "wgpu-pooling";
    document.title = await createPooler().then(() => "it works", (error) => error.message);`,
};

async function expectAnEntryToWork(page, address) {
  await page.goto(`${address}usual.html`);
  await expect(page).toHaveTitle(/^it works$|import from "wgpu-pooling\/inline"/);
  await page.goto(`${address}inline.html`);
  await expect(page).toHaveTitle(ANSWER);
}

const pagesFor = (extension) =>
  Object.fromEntries(
    ["usual", "inline"].map((name) => [`${name}.html`, PAGE.replace("main.ts", `${name}.${extension}`)]),
  );

for (const version of [6, 7]) {
  slow(test)(`it loads under the dev server of Vite ${version}`, async ({ page, project }) => {
    project.write({ ...BOTH_ENTRIES, ...pagesFor("ts") });
    await project.install(`vite@${version}`);
    await expectAnEntryToWork(page, await startVite(project));
  });
}

slow(test)("it loads from a bundle that esbuild made", async ({ page, project }) => {
  project.write({ ...BOTH_ENTRIES, ...pagesFor("js") });
  await project.install("esbuild");
  await project.run("npx esbuild usual.ts inline.ts --bundle --format=esm --outdir=.");
  const site = await serve(project.folder);
  project.afterwards(site.close);
  await expectAnEntryToWork(page, `${site.address}/`);
});

for (const [version, moduleResolution] of [
  ["5", "node"],
  ["5", "bundler"],
  [devDependencies.typescript, "bundler"],
]) {
  slow(test)(
    `the manual type-checks with TypeScript ${version} and ${moduleResolution} resolution`,
    async ({ project }) => {
      const all = ["web", "prebuilt"].flatMap((page) => examplesIn(`../docs/${page}.md`));
      const examples = all.filter((code) => !/@tensorflow|onnxruntime|node:fs/.test(code));
      project.write({
        "tsconfig.json": { compilerOptions: { ...STRICT, moduleResolution } },
        "main.ts": PROGRAM,
        ...BOTH_ENTRIES,
        ...Object.fromEntries(examples.map((code, number) => [`example${number}.ts`, code])),
      });
      await project.install(`typescript@${version}`);
      expect(await project.run("npx tsc")).toBe("");
    },
  );
}

slow(test)("the manual's example pools a result of TensorFlow.js where it lies", async ({ page, project }) => {
  const [example] = examplesIn("../docs/web.md").filter((code) => code.includes("@tensorflow"));
  project.write({
    // TensorFlow.js's own declarations don't pass the checker.
    "tsconfig.json": { compilerOptions: { ...STRICT, moduleResolution: "bundler", skipLibCheck: true } },
    "index.html": PAGE,
    "main.ts": `${example}\ndocument.title = String(data);`,
  });
  const tensorFlow = ["@tensorflow/tfjs-core@4", "@tensorflow/tfjs-backend-webgpu@4"];
  await project.install(`vite@${devDependencies.vite}`, "typescript@5", ...tensorFlow);
  await project.run("npx tsc && npx vite build");
  const site = await serve(join(project.folder, "dist"));
  project.afterwards(site.close);
  await page.goto(`${site.address}/`);
  await expect(page).toHaveTitle("81,64");
});

slow(test)("the manual's example labels the logits of ONNX Runtime Web where they lie", async ({ page, project }) => {
  const [example] = examplesIn("../docs/web.md").filter((code) => code.includes("onnxruntime"));
  // Each frame has one label, but for a speck.
  const frames = `const seen = [];
    for (const label of [3, 20, 7]) {
      const values = new Float32Array(21 * 3072).fill(1, label * 3072, (label + 1) * 3072).fill(2, 700, 701);
      seen.push(...new Set((await (await segment(new ort.Tensor(values, [1, 21, 48, 64]))).read()).data));
    }
    document.title = String(seen);`;
  project.write({
    "tsconfig.json": { compilerOptions: { ...STRICT, moduleResolution: "bundler", skipLibCheck: true } },
    "index.html": PAGE,
    "main.ts": example + frames,
  });
  await project.install(`vite@${devDependencies.vite}`, "typescript@5", "onnxruntime-web");
  await project.run("npx tsc && npx vite build");
  writeFileSync(join(project.folder, "dist/model.onnx"), reluModel());
  const site = await serve(join(project.folder, "dist"));
  project.afterwards(site.close);
  await page.goto(`${site.address}/`);
  await expect(page).toHaveTitle("3,20,7");
});

/** An ONNX file whose `logits` are the Relu of its `image`, as the fields of its protocol buffer. */
function reluModel() {
  const field = (number, ...parts) => {
    const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
    return Buffer.from([8 * number + 2, body.length, ...body]);
  };
  const floats = (number, name) => field(number, field(1, name), field(2, field(1, [8, 1])));
  const node = field(1, field(1, "image"), field(2, "logits"), field(4, "Relu"));
  const graph = field(7, node, field(2, "model"), floats(11, "image"), floats(12, "logits"));
  return Buffer.concat([Buffer.of(8, 8), graph, field(8, [16, 14])]);
}

slow(test)("npm pack builds first, in a checkout that has never been built", async ({ project }) => {
  const root = join(WEB, "..");
  const files = execSync("git ls-files --cached --others --exclude-standard", { cwd: root, encoding: "utf8" });
  for (const file of files.split("\n").filter((file) => file && existsSync(join(root, file)))) {
    cpSync(join(root, file), join(project.folder, file));
  }
  symlinkSync(join(WEB, "node_modules"), join(project.folder, "web/node_modules"));
  // This folder keeps cargo's dependencies from one run to the next.
  const env = { CARGO_TARGET_DIR: join(process.env.CARGO_TARGET_DIR ?? join(root, "target"), "packing") };
  const packed = await project.run("cd web && tar -tzf $(npm pack --silent)", env);
  const modules = ["bg", "cpu_bg", "cpu_light"].map((name) => `pooling_${name}.wasm`);
  for (const file of ["index.js", "index.d.ts", "inline/index.js", "runtime/index.js", ...modules]) {
    expect(packed.split("\n")).toContain(`package/dist/${file}`);
  }
});
