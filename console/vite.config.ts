import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { defineConfig, type Plugin } from "vite";

/** The server compresses nothing itself. */
const gzip: Plugin = {
  name: "gzip",
  writeBundle({ dir = "" }) {
    for (const name of readdirSync(join(dir, "assets"))) {
      const path = join(dir, "assets", name);
      writeFileSync(`${path}.gz`, gzipSync(readFileSync(path), { level: 9 }));
    }
  },
};

const node = "http://127.0.0.1:8848";

export default defineConfig({
  // The server's context path is not known here.
  base: "./",
  html: { cspNonce: "QUORATE_NONCE" },
  build: {
    assetsInlineLimit: 0,
    chunkSizeWarningLimit: 1000,
    // For scripts/package.
    license: { fileName: "licenses.md" },
    reportCompressedSize: false,
    rolldownOptions: {
      // Those are for React on a server.
      checks: { moduleLevelDirective: false },
      // What the first load shares with later pages would be many small files, which compress badly.
      output: { codeSplitting: { groups: [{ name: "first", tags: ["$initial"] }] } },
    },
  },
  plugins: [gzip],
  server: { proxy: { "/quorate": node, "/v3": `${node}/nacos` } },
});
