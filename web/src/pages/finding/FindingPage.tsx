// Where a notification leads: on to the page of the finding's subject, over a time range that holds the finding.
import { useEffect } from "react";
import { api } from "../../api/product";
import { useQuery } from "../../api/useQuery";
import { PageHeader } from "../../components/layout";
import { Link } from "../../components/Link";
import { Empty, Loaded, Notice } from "../../components/states";
import { pageOf } from "../../findings/finding";
import { FindingList } from "../../findings/FindingList";
import { navigate, setParams } from "../../lib/router";
import { urls } from "../../lib/urls";

export function FindingPage({ id }: { id: string }) {
  const query = useQuery(api.finding(id));
  const { data } = query;
  useEffect(() => {
    if (!data) return;
    const page = pageOf(data);
    if (page) navigate(page, { replace: true });
    else setParams({ finding: data.id });
  }, [data]);
  return (
    <div className="page">
      <PageHeader title="Finding" parent={{ title: "Home", url: urls.home() }} />
      {query.error?.status === 404 ? (
        <Empty title="This finding is no longer kept">
          <Link to={urls.home()}>See what needs attention now</Link>
        </Empty>
      ) : (
        <Loaded query={query}>
          {(finding) =>
            !pageOf(finding) && (
              <>
                {finding.state === "withdrawn" && (
                  <Notice level="info">
                    Later data took this back, or showed it to be a symptom of another fault.
                  </Notice>
                )}
                <FindingList findings={[finding]} onChange={query.reload} />
              </>
            )
          }
        </Loaded>
      )}
    </div>
  );
}
