// The band's artifact. Its controls set env_data, so they act at once and call no model.
const COLOURS = ["#38bdf8", "#f472b6", "#a3e635", "#fbbf24", "#c084fc", "#2dd4bf", "#fb7185", "#fdba74"];
const NUMERALS = ["I", "II", "III", "IV", "V", "VI", "VII"];
const PAGE = 4;
const BUTTON = "rounded border border-slate-600 px-2.5 py-1 hover:bg-slate-700 disabled:opacity-40";
const PRESSED = `${BUTTON} aria-pressed:border-amber-400 aria-pressed:text-amber-300`;

// In bars from the top of the score, or null when nothing plays.
function usePosition(anchor, length) {
  const [now, setNow] = useState(Date.now());
  useEffect(() => {
    const timer = anchor && setInterval(() => setNow(Date.now()), 80);
    return () => clearInterval(timer);
  }, [Boolean(anchor)]);
  return anchor ? Math.max(anchor.bar + (now / 1000 - anchor.at) / anchor.seconds, 0) % length : null;
}

const Roll = React.memo(({ track, first, count, beats, colour }) => {
  const sounds = [...new Set(track.phrases.flat().map((note) => note[2]))];
  const pitches = sounds.filter((each) => typeof each === "number");
  const drums = sounds.filter((each) => typeof each === "string");
  const low = Math.min(...pitches);
  const rows = drums.length + (pitches.length && Math.max(...pitches) - low + 1);
  const rowOf = (sound) => (drums.includes(sound) ? drums.indexOf(sound) : drums.length + sound - low);
  const height = Math.min(1 / rows, 0.14);
  return (
    <svg viewBox={`0 0 ${count * beats} 1`} preserveAspectRatio="none" className="h-14 w-full bg-slate-800">
      {track.bars.slice(first, first + count).map((phrase, bar) => (
        <g key={bar} transform={`translate(${bar * beats})`} fill={colour}>
          <rect width="0.02" height="1" fill="#475569" />
          {track.phrases[phrase].map(([at, length, sound], index) => (
            <rect key={index} x={at} width={Math.max(length, 0.12)} height={height}
              y={0.95 - (0.9 * (rowOf(sound) + 0.5)) / rows - height / 2} />
          ))}
        </g>
      ))}
    </svg>
  );
});

function Tempo({ score, set }) {
  const [dragged, setDragged] = useState();
  useEffect(() => setDragged(), [score.tempo]);
  useEffect(() => {
    const timer = dragged && setTimeout(() => set("ui:tempo", dragged), 250);
    return () => clearTimeout(timer);
  }, [dragged]);
  const [min, max] = score.tempo_range;
  return (
    <label className="flex items-center gap-2">
      <input type="range" aria-label="Tempo" min={min} max={max} value={dragged ?? score.tempo}
        onChange={(event) => setDragged(Number(event.target.value))} />
      <span className="w-16 tabular-nums">{dragged ?? score.tempo} bpm</span>
    </label>
  );
}

function Wish() {
  const [text, setText] = useState("");
  const send = () => text.trim() && PromptObjects.send(text).then(() => setText(""));
  return (
    <form onSubmit={send} className="flex gap-2">
      <input aria-label="Ask the conductor" placeholder="Ask the conductor: darker, and less bass"
        value={text} onChange={(event) => setText(event.target.value)}
        className="min-w-0 grow rounded border border-slate-600 px-2 py-1" />
      <button className={BUTTON}>Send</button>
    </form>
  );
}

function Desk({ data }) {
  const { score, stage } = data;
  const set = PromptObjects.set;
  const playing = data["ui:playing"] === true;
  const voices = score.voices.filter((voice) => data[`score:${voice}`]);
  const trackOf = (voice) => data[`score:${voice}`];
  const isMuted = (voice) => Boolean(trackOf(voice).part) && data[`ui:mute:${voice}`] === true;

  const [previewing, setPreviewing] = useState(false);
  const [previewed, setPreviewed] = useState();
  const audible = useRef();
  audible.current = { score, tracks: voices.filter((voice) => !isMuted(voice)).map(trackOf) };
  useEffect(() => (previewing ? startPreview(() => audible.current, setPreviewed) : setPreviewed()), [previewing]);
  // Stop silences it, and Sonic Pi takes over from it.
  useEffect(() => void (playing || setPreviewing(false)), [playing]);
  useEffect(() => void (stage.anchor && setPreviewing(false)), [Boolean(stage.anchor)]);

  const position = usePosition(stage.anchor ?? previewed, score.bars.length);
  const first = Math.floor((position ?? 0) / PAGE) * PAGE;
  const bars = score.bars.slice(first, first + PAGE);

  return (
    <>
      <header className="flex flex-wrap items-center gap-2">
        <div className="mr-auto min-w-0" title={score.brief}>
          <h1 className="truncate text-base font-semibold">{score.title}</h1>
          <p className="text-slate-400">
            {score.key} {score.scale.replace("_", " ")} · {score.beats_per_bar} beats a bar
          </p>
        </div>
        <Tempo score={score} set={set} />
        <button className={PRESSED} aria-pressed={previewing} disabled={Boolean(stage.anchor)}
          onClick={() => setPreviewing(!previewing)}>Preview</button>
        <button className={`${BUTTON} w-16`} onClick={() => set("ui:playing", !playing)}>
          {playing ? "Stop" : "Play"}
        </button>
      </header>
      <div className="grid grid-cols-[8rem_1fr] items-center gap-x-2 gap-y-1.5">
        <div className="col-start-2 flex min-w-0 text-xs text-slate-400">
          {bars.map((bar, index) => (
            <span key={index} className="flex-1 truncate">
              <b className="text-slate-200">{NUMERALS[bar.chord - 1]}</b>{" "}
              {bars[index - 1]?.section !== bar.section && bar.section}
            </span>
          ))}
        </div>
        {voices.map((voice, index) => {
          const { part } = trackOf(voice);
          return (
            <Fragment key={voice}>
              <div className="min-w-0 text-xs">
                <p className="truncate text-sm font-medium">{voice}</p>
                {part && (
                  <button className={`${PRESSED} mr-1.5 !px-1.5 !py-0`} aria-label={`Mute ${voice}`}
                    aria-pressed={isMuted(voice)} onClick={() => set(`ui:mute:${voice}`, !isMuted(voice))}>
                    {isMuted(voice) ? "Muted" : "Mute"}
                  </button>
                )}
                <span className="text-slate-400">{part ? part.instrument : "always on"}</span>
              </div>
              <div className={`relative min-w-0 ${isMuted(voice) ? "opacity-30" : ""}`} title={part?.bars.join("\n")}>
                <Roll track={trackOf(voice)} first={first} count={bars.length} beats={score.beats_per_bar}
                  colour={part ? COLOURS[index % COLOURS.length] : "#94a3b8"} />
                {position !== null && (
                  <div className="absolute top-0 h-14 w-px bg-white"
                    style={{ left: `${(100 * (position - first)) / bars.length}%` }} />
                )}
                <p className="truncate text-xs text-slate-400">{part?.idea}</p>
              </div>
            </Fragment>
          );
        })}
      </div>
      <Wish />
      <p role="status" className="text-slate-300">{stage.text}</p>
      {stage.listener && (
        <pre className="overflow-x-auto rounded bg-slate-800 p-2 text-xs select-all">{stage.listener}</pre>
      )}
      {stage.problems.map((problem) => <p key={problem} role="alert" className="text-amber-300">{problem}</p>)}
    </>
  );
}

export default function App() {
  const [data, setData] = useState({});
  useEffect(() => PromptObjects.onData(setData), []);
  return (
    <main className="min-h-screen space-y-3 bg-slate-900 p-3 text-sm text-slate-100 scheme-dark">
      {data.score && data.stage ? <Desk data={data} /> : (
        <p>Waiting for the band. It plays in the default workspace, once the conductor has set a contract.</p>
      )}
    </main>
  );
}
