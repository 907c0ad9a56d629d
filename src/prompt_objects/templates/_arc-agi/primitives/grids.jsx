// Any object can write to env_data, so a page checks what it reads.
const isGrid = (value) => Array.isArray(value) && value.length > 0 && value.every(Array.isArray);
const listOf = (value) => (Array.isArray(value) ? value.filter(Boolean) : []);
const textOf = (value) => (typeof value === "string" ? value : JSON.stringify(value));

function useData() {
  const [data, setData] = React.useState({});
  React.useEffect(() => PromptObjects.onData(setData), []);
  return data;
}

// One path for each colour. `children` are drawn on top, in cells as units.
function Grid({ grid, palette, label, lines, children, ...rest }) {
  if (!isGrid(grid)) return null;
  const paths = {};
  grid.forEach((row, y) =>
    row.forEach((colour, x) => (paths[colour] = `${paths[colour] ?? ""}M${x} ${y}h1v1h-1z`)),
  );
  const [width, height] = [grid[0].length, grid.length];
  return (
    <svg role="img" aria-label={label} viewBox={`0 0 ${width} ${height}`} {...rest}>
      <g shapeRendering="crispEdges" stroke={lines} strokeWidth={0.06}>
        {Object.entries(paths).map(([colour, d]) => (
          <path key={colour} d={d} fill={palette[colour]} />
        ))}
      </g>
      {children}
    </svg>
  );
}
