import {
  Bug,
  Coins,
  Columns3,
  Gauge,
  GitCommitHorizontal,
  LayoutGrid,
  Network,
  Settings2,
  Waypoints,
} from "lucide-react";
import { Browser } from "@/views/browser/Browser";
import { Cockpit } from "@/views/cockpit/Cockpit";
import { Debugger } from "@/views/debugger/Debugger";
import { Floor } from "@/views/floor/Floor";
import { EnvironmentHistory } from "@/views/history/EnvironmentHistory";
import { ImageFloor } from "@/views/images/ImageFloor";
import { Loom } from "@/views/loom/Loom";
import { Settings } from "@/views/settings/Settings";
import { Spend } from "@/views/spend/Spend";

export const VIEW_DETAILS = {
  floor: { title: "Floor", short: "Floor", icon: Network, Content: Floor },
  browser: { title: "Browser", short: "Browser", icon: Columns3, Content: Browser },
  images: { title: "Image Floor", short: "Images", icon: LayoutGrid, Content: ImageFloor },
  loom: { title: "Semantic Loom", short: "Loom", icon: Waypoints, Content: Loom },
  cockpit: { title: "Artifact Cockpit", short: "Cockpit", icon: Gauge, Content: Cockpit },
  debugger: { title: "Run Debugger", short: "Debugger", icon: Bug, Content: Debugger },
  history: {
    title: "History",
    short: "History",
    icon: GitCommitHorizontal,
    Content: EnvironmentHistory,
  },
  spend: { title: "Spend", short: "Spend", icon: Coins, Content: Spend },
  settings: { title: "Settings", short: "Settings", icon: Settings2, Content: Settings },
};
