import js from "@eslint/js";
import { parseCircular, parseDependencyTree } from "dpdm";
import { defineConfig } from "eslint/config";
import hooks from "eslint-plugin-react-hooks";
import { resolve } from "node:path";
import ts from "typescript-eslint";

// dpdm finds the cycles, because the usual `import/no-cycle` overlooks imports of types.
const cwd = import.meta.dirname;
const cycles = parseCircular(await parseDependencyTree("{src,tests}/**/*.{ts,tsx}", { cwd, context: cwd }));
const noCycle = {
  create: (context) => ({
    Program(node) {
      for (const cycle of cycles.filter(([first]) => resolve(cwd, first) === context.filename)) {
        context.report({ node, message: `Import cycle: ${[...cycle, cycle[0]].join(" -> ")}` });
      }
    },
  }),
};

export default defineConfig(
  { ignores: ["api.d.ts"] },
  js.configs.recommended,
  ts.configs.recommended,
  { plugins: { imports: { rules: { "no-cycle": noCycle } } }, rules: { "imports/no-cycle": "error" } },
  {
    files: ["src/**/*.{ts,tsx}"],
    extends: [ts.configs.recommendedTypeChecked, hooks.configs.flat.recommended],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/explicit-module-boundary-types": "error",
      "no-restricted-syntax": [
        "error",
        {
          selector: "JSXAttribute[name.name=dangerouslySetInnerHTML], Identifier[name=innerHTML]",
          message: "Users' text stays text.",
        },
      ],
    },
  },
  // Playwright reads a fixture's needs from that pattern.
  { files: ["tests/**"], rules: { "no-empty-pattern": "off" } },
);
