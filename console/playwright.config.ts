import { defineConfig } from "@playwright/test";

// `scripts/console test` sets these variables, and QUORATE_BINARY.
export default defineConfig({
  testDir: "tests",
  testMatch: process.env.TEST_FILES ?? "*.spec.ts",
  outputDir: "../target/console",
  workers: 1,
  forbidOnly: true,
  timeout: 120_000,
  expect: { timeout: 20_000 },
  reporter: "list",
  use: {
    actionTimeout: 20_000,
    viewport: { width: 1366, height: 768 },
    locale: "en-GB",
    screenshot: "only-on-failure",
    contextOptions: { reducedMotion: "reduce" },
    launchOptions: { executablePath: process.env.CHROMIUM },
  },
});
