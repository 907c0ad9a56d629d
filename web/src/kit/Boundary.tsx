import { TriangleAlert } from "lucide-react";
import { Component, type ReactNode } from "react";
import { Empty } from "./Empty";

type Props = { fallback?: ReactNode; children: ReactNode };

/** Keeps a fault in one view, or a script that an upgrade has replaced, from blanking the page. */
export class Boundary extends Component<Props, { error?: Error }> {
  state: { error?: Error } = {};

  static getDerivedStateFromError = (error: Error) => ({ error });

  render() {
    if (!this.state.error) return this.props.children;
    if (this.props.fallback) return this.props.fallback;
    return (
      <Empty
        icon={TriangleAlert}
        title="This cannot be shown"
        action={["Reload", () => location.reload()]}
      >
        {this.state.error.message}
      </Empty>
    );
  }
}
