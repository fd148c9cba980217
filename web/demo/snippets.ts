// The code that does what the settings say.

import { createProgram, type Target } from "wgpu-pooling";
import type { Result } from "./compute.js";

export function javascript({ settings: { op, show }, source }: Result): string {
  const keys = Object.entries(op).flatMap(([key, value]) =>
    value === undefined ? [] : [`${key}: ${JSON.stringify(value)}`],
  );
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

export function rust({ settings: { op, show }, source }: Result): string {
  const { reduce, window, ...options } = op;
  const capital = (name: string): string => name.charAt(0).toUpperCase() + name.slice(1);
  // Each key is a method, and each of its names a variant of the enum that is named after the key.
  const call = (key: string, value: unknown): string =>
    `    .${key}(${typeof value === "string" ? `${capital(key)}::${capital(value)}` : value})`;
  const calls = Object.entries(options).flatMap(([key, value]) => (value === undefined ? [] : [call(key, value)]));
  return [
    "use wgpu_pooling::*;",
    "",
    "let pooler = Pooler::new().await?;",
    `let shape = [${source.shape.join(", ")}];`,
    `let op = Pool::new(Reduce::${capital(reduce)}, ${window})\n${calls.join("\n")};`,
    "let pooled = pooler.run(&op, TensorView::new(&pixels, shape)?).await?; // pixels is a Vec<u8>",
    ...(show === "unpool"
      ? ["let unpooled = pooler.unpool(&op, &pooled.values, &pooled.indices.unwrap(), &shape).await?;"]
      : []),
  ].join("\n");
}

/** The CPU has no target, and may have pooled something too large for a GPU at default limits. */
export function wgsl({ job }: Result, target: Target | undefined): string {
  try {
    return createProgram(job, target)
      .dispatches.map((dispatch) => dispatch.wgsl)
      .join("\n");
  } catch (error) {
    return `// ${String(error)}`;
  }
}
