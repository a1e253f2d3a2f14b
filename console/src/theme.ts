import { createTheme, type CSSVariablesResolver } from "@mantine/core";

export const theme = createTheme({
  primaryColor: "indigo",
  primaryShade: { light: 8, dark: 8 },
  colors: {
    dark: [
      "#d3d6db",
      "#b9bdc4",
      "#a4a8b0",
      "#6b7079",
      "#3a3d45",
      "#2f3138",
      "#26282e",
      "#1c1d21",
      "#18191c",
      "#141518",
    ],
  },
  defaultRadius: "md",
  respectReducedMotion: true,
  fontFamily:
    'Inter, system-ui, "Segoe UI", "PingFang SC", "Microsoft YaHei", "Noto Sans CJK SC", sans-serif',
  headings: { fontWeight: "650", sizes: { h1: { fontSize: "1.5rem" }, h2: { fontSize: "1.05rem" } } },
  components: {
    Anchor: { defaultProps: { inherit: true } },
    Badge: { defaultProps: { variant: "light", radius: "sm", tt: "none", fw: 600 } },
    Modal: { styles: { title: { fontWeight: 650 } } },
    Paper: { defaultProps: { withBorder: true } },
    Text: { defaultProps: { size: "sm" } },
  },
});

/** Where the library's own have too little contrast. */
export const colours: CSSVariablesResolver = () => ({
  variables: {},
  light: {
    "--mantine-color-dimmed": "#596069",
    "--mantine-color-placeholder": "#6c737c",
    "--mantine-color-error": "#c92a2a",
    "--mantine-color-red-filled": "#c92a2a",
    "--mantine-color-red-light-color": "#a61e1e",
    "--mantine-color-teal-light-color": "#06603f",
    "--mantine-color-yellow-light-color": "#7a4a00",
  },
  dark: {
    "--mantine-color-placeholder": "#9a9ea6",
    "--mantine-color-error": "#ff8787",
    "--mantine-color-anchor": "#91a7ff",
    "--mantine-color-red-filled": "#c92a2a",
  },
});
