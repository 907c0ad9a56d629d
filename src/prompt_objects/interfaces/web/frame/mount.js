// Compiles an artifact that is JSX, and shows its component unless it does so itself.
function mount(source) {
  const declared = [];
  const findComponents = () => ({
    visitor: {
      Program(path) {
        declared.push(...Object.keys(path.scope.bindings).filter((n) => /^[A-Z]/.test(n)));
      },
    },
  });
  const { code } = Babel.transform(source, {
    filename: "artifact.tsx",
    presets: ["react", "typescript"],
    plugins: [findComponents, "transform-modules-commonjs"],
  });
  const modules = { react: React, "react-dom": ReactDOM, "react-dom/client": ReactDOM };
  const require = (name) => {
    if (name in modules) return modules[name];
    throw new Error(`Cannot import "${name}". An artifact has only react and react-dom.`);
  };
  for (const name of Object.keys(React)) if (/^use|^Fragment$/.test(name)) window[name] = React[name];

  const exports = {};
  const candidates = ["App", ...declared.reverse()]
    .map((name) => `typeof ${name} === "function" && ${name}`)
    .join(" || ");
  const found = new Function("require", "exports", `${code}\nreturn ${candidates};`)(require, exports);
  if (/\bcreateRoot\s*\(|\bReactDOM\.render\s*\(/.test(source)) return;
  const App = exports.default ?? found;
  if (!App) throw new Error("There is no component to show. Define a function called App.");
  ReactDOM.createRoot(document.getElementById("root")).render(React.createElement(App));
}
