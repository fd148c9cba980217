// The build writes this script, from the WebAssembly module's bytes.
declare const bytes: Uint8Array<ArrayBuffer>;
export default bytes;
