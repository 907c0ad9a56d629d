import { TriangleAlert } from "lucide-react";
import { Component, type ReactNode } from "react";
import { Empty } from "@/kit/Empty";

/** Keeps a fault in one view, or a script that an upgrade has replaced, from blanking the page. */
export class Boundary extends Component<{ children: ReactNode }, { error?: Error }> {
  state: { error?: Error } = {};

  static getDerivedStateFromError = (error: Error) => ({ error });

  render() {
    if (!this.state.error) return this.props.children;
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
