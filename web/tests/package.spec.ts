import { execSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect } from "@playwright/test";
import { createServer } from "vite";
import { serve, slow, test, WEB } from "./support.js";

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
  const buffer: GPUBuffer | undefined = pooler.gpu?.createTensor(Job.forward(op, input).output).buffer;
  const half: Float16Array = (await pooler.run({ reduce: "max", window: 2 }, { data: new Float16Array(4), shape })).data;
  // @ts-expect-error
  await pooler.run({ reduce: "mean", window: 2 }, input);
  // @ts-expect-error
  await pooler.run({ reduce: "max", window: 2, strides: 2 }, input);
  // @ts-expect-error
  await pooler.run(op, { data: new Float64Array(4), shape });
  return [real, buffer, half, error.code === "limit"];
}
`;

slow(test)("the tarball, in an empty Vite project, type-checks strictly and pools", async ({ page }) => {
  const project = mkdtempSync(join(tmpdir(), "pooling-"));
  const run = (command, cwd = project) => {
    try {
      return execSync(command, { cwd, encoding: "utf8", stdio: "pipe" });
    } catch (error) {
      throw new Error(`${command}: ${error.stdout}${error.stderr}`);
    }
  };
  const tarball = run(`npm pack --silent --pack-destination "${project}"`, WEB).trim();
  const { vite, typescript } = JSON.parse(readFileSync(join(WEB, "package.json"))).devDependencies;
  const compilerOptions = {
    strict: true,
    noEmit: true,
    skipLibCheck: false,
    target: "esnext",
    module: "esnext",
    moduleResolution: "bundler",
    types: [],
  };
  writeFileSync(
    join(project, "package.json"),
    JSON.stringify({ type: "module", devDependencies: { vite, typescript } }),
  );
  writeFileSync(join(project, "tsconfig.json"), JSON.stringify({ compilerOptions }));
  writeFileSync(join(project, "index.html"), '<!doctype html><script type="module" src="/main.ts"></script>');
  writeFileSync(join(project, "main.ts"), PROGRAM);
  run(`npm install --prefer-offline --no-audit ./${tarball} && npx tsc && npx vite build`);

  const installed = join(project, "node_modules/wgpu-pooling/dist");
  for (const file of readdirSync(installed, { recursive: true }).filter((name) => name.endsWith(".d.ts"))) {
    expect(readFileSync(join(installed, file), "utf8").replaceAll(/\/\*.*?\*\//gs, ""), file).not.toMatch(/\bany\b/);
  }

  const built = await serve(join(project, "dist"));
  const development = await (await createServer({ root: project, logLevel: "error", server: { port: 0 } })).listen();
  for (const address of [`${built.address}/`, development.resolvedUrls.local[0]]) {
    await page.goto(address);
    await expect(page).toHaveTitle("[[9,4],[1,1,2],[1,3],[1]]");
  }
  built.close();
  await development.close();
  rmSync(project, { recursive: true });
});
