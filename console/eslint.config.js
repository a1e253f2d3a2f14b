import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import hooks from "eslint-plugin-react-hooks";
import ts from "typescript-eslint";

export default defineConfig(
  { ignores: ["api.d.ts"] },
  js.configs.recommended,
  ts.configs.recommended,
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
