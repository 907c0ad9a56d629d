import { Bug, Columns3, Gauge, LayoutGrid, Network, Waypoints } from "lucide-react";
import { Browser } from "@/views/browser/Browser";
import { Cockpit } from "@/views/cockpit/Cockpit";
import { Debugger } from "@/views/debugger/Debugger";
import { Floor } from "@/views/floor/Floor";
import { ImageFloor } from "@/views/images/ImageFloor";
import { Loom } from "@/views/loom/Loom";

export const VIEW_DETAILS = {
  floor: { title: "Floor", short: "Floor", icon: Network, Content: Floor },
  browser: { title: "Browser", short: "Browser", icon: Columns3, Content: Browser },
  images: { title: "Image Floor", short: "Images", icon: LayoutGrid, Content: ImageFloor },
  loom: { title: "Semantic Loom", short: "Loom", icon: Waypoints, Content: Loom },
  cockpit: { title: "Artifact Cockpit", short: "Cockpit", icon: Gauge, Content: Cockpit },
  debugger: { title: "Run Debugger", short: "Debugger", icon: Bug, Content: Debugger },
};
