// Stands at an address that has no page.
import { urls } from "../lib/urls";
import { Link } from "./Link";
import { Empty } from "./states";

export function NotFound() {
  return (
    <Empty title="There is no page at this address">
      <Link to={urls.home()}>Go to the home page</Link>
    </Empty>
  );
}
