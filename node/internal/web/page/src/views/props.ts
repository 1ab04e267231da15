import type { Fleet } from "../node/fleet";
import type { Params } from "../router";

export interface ViewProps {
  fleet: Fleet;
  params: Params;
}
