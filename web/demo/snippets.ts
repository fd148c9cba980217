// The code that does what the settings say.

import { createProgram, type Target } from "wgpu-pooling";
import type { Result } from "./compute.js";

/** What the code is for. The camera has no `source`. */
export type Subject = Pick<Result, "settings" | "job"> & Partial<Pick<Result, "source">>;

export function javascript({ settings: { op, show }, source }: Subject): string {
  const keys = Object.entries(op).flatMap(([key, value]) =>
    value === undefined ? [] : [`${key}: ${JSON.stringify(value)}`],
  );
  if (!source)
    return [
      'import { createPooler, Job } from "wgpu-pooling";',
      "",
      'const { gpu } = await createPooler({ backend: "gpu" });',
      `const op = { ${keys.join(", ")} };`,
      "const input = gpu.uploadImage(video);",
      'const job = Job.fromTexture(op, input).withOutputTexture("rgba8unorm");',
      "const output = gpu.createTexture(job.outputTexture);",
      "const bound = gpu.prepare(job).bind({ input, output });",
      "",
      "// Each frame:",
      "gpu.uploadImage(video, { into: input });",
      "bound.submit();",
    ].join("\n");
  return [
    'import { createPooler } from "wgpu-pooling";',
    "",
    "const pooler = await createPooler();",
    `const shape = [${source.shape.join(", ")}];`,
    `const op = { ${keys.join(", ")} };`,
    "const pooled = await pooler.run(op, { data: pixels, shape }); // pixels is a Uint8Array",
    ...(show === "unpool" ? ["const unpooled = await pooler.unpool(op, pooled, pooled.indices, shape);"] : []),
  ].join("\n");
}

export function rust({ settings: { op, show }, source }: Subject): string {
  const { reduce, window, ...options } = op;
  const capital = (name: string): string => name.charAt(0).toUpperCase() + name.slice(1);
  // Each key is a method, and each of its names a variant of the enum that is named after the key.
  const call = (key: string, value: unknown): string =>
    `    .${key}(${typeof value === "string" ? `${capital(key)}::${capital(value)}` : value})`;
  const calls = Object.entries(options).flatMap(([key, value]) => (value === undefined ? [] : [call(key, value)]));
  const pool = `let op = Pool::new(Reduce::${capital(reduce)}, ${window})\n${calls.join("\n")};`;
  if (!source)
    return [
      "use wgpu_pooling::*;",
      "",
      pool,
      "let job = Job::from_texture(&op, (&input).try_into()?)?.with_output_texture(TexelFormat::Rgba8Unorm)?;",
      "let bound = gpu.prepare(&job)?.bind(Bindings::new().input(&input).output(&output))?; // Two textures.",
      "bound.record(&mut encoder); // Each frame.",
    ].join("\n");
  return [
    "use wgpu_pooling::*;",
    "",
    "let pooler = Pooler::new().await?;",
    `let shape = [${source.shape.join(", ")}];`,
    pool,
    "let pooled = pooler.run(&op, TensorView::new(&pixels, shape)?).await?; // pixels is a Vec<u8>",
    ...(show === "unpool"
      ? ["let unpooled = pooler.unpool(&op, &pooled.values, &pooled.indices.unwrap(), &shape).await?;"]
      : []),
  ].join("\n");
}

/** The CPU has no target, and may have pooled something too large for a GPU at default limits. */
export function wgsl({ job }: Subject, target: Target | undefined): string {
  try {
    return createProgram(job, target)
      .dispatches.map((dispatch) => dispatch.wgsl)
      .join("\n");
  } catch (error) {
    return `// ${String(error)}`;
  }
}
