import { Children, Fragment, isValidElement, type ReactNode } from "react";
import { Group, Panel, Separator, useDefaultLayout } from "react-resizable-panels";
import { usePhone } from "@/lib/hooks";
import { Pane } from "./Pane";
import { Tabs } from "./Tabs";

type Props = {
  /** The name under which this browser remembers the sizes. */
  id: string;
  /** For each child, its first size in pixels or per cent. The others share what is left. */
  sizes: (number | string | undefined)[];
  vertical?: boolean;
  children: ReactNode[];
};

/** Panes that can be resized. On a phone they stack. A child that is false takes no room. */
export function Split({ id, sizes, vertical, children }: Props) {
  const stacked = usePhone() && !vertical;
  const direction = stacked || vertical ? "vertical" : "horizontal";
  const panes = children
    .map((child, index) => ({ child, id: `${id}-${index}`, size: sizes[index] }))
    .filter(({ child }) => isValidElement(child));
  const remembered = useDefaultLayout({
    id: `${id}-${direction}`,
    panelIds: panes.map((pane) => pane.id),
    storage: localStorage,
  });
  return (
    <Group orientation={direction} {...remembered}>
      {panes.map(({ child, id, size }, index) => (
        <Fragment key={id}>
          {index > 0 && (
            <Separator
              aria-label="Resize"
              className="min-h-px min-w-px bg-line data-[separator=active]:bg-accent data-[separator=hover]:bg-accent"
            />
          )}
          <Panel id={id} minSize={stacked ? 40 : 120} defaultSize={stacked && size ? "24%" : size}>
            {Children.only(child)}
          </Panel>
        </Fragment>
      ))}
    </Group>
  );
}

type ByTitle = Record<string, ReactNode>;

/** Titled panes side by side. On a phone they are tabs. */
export function Columns({ id, panes, tools }: { id: string; panes: ByTitle; tools?: ByTitle }) {
  if (usePhone()) {
    return (
      <div className="flex h-full flex-col bg-surface">
        <Tabs tabs={panes} />
      </div>
    );
  }
  return (
    <Split id={id} sizes={[]}>
      {Object.entries(panes).map(([title, content]) => (
        <Pane key={title} title={title} tools={tools?.[title]}>
          {content}
        </Pane>
      ))}
    </Split>
  );
}
