// What the fleet's pages say while they have nothing to show: how to get the data in.
import { Snippet } from "../../components/bits";
import { Empty } from "../../components/states";
import { BASE } from "../../lib/urls";

export const WATCH_COMMAND = "loopscope serve --kubernetes";
const HELM_COMMAND =
  "helm install loopscope deploy/chart --namespace loopscope --create-namespace \\\n  --set image.repository=$IMAGE";

export function NoGpus() {
  return (
    <Empty title="No GPU reported in this time range">
      <p>Run the agent on each machine that has GPUs:</p>
      <Snippet text={`loopscope agent --url ${location.origin}${BASE}`} label="the agent's command" />
      <p>Or scrape a dcgm-exporter that is already there:</p>
      <Snippet text="loopscope serve --scrape http://localhost:9400/metrics" label="the command that scrapes" />
      <p>On Kubernetes, the chart does both, with an image built from deploy/Containerfile:</p>
      <Snippet text={HELM_COMMAND} label="the Helm command" />
    </Empty>
  );
}

export function NoCluster({ title }: { title: string }) {
  return (
    <Empty title={title}>
      <p>Let the server watch the cluster that it runs in, or that of your KUBECONFIG:</p>
      <Snippet text={WATCH_COMMAND} label="the command" />
      <p>What a Prometheus already has from kube-state-metrics and cAdvisor serves as well, sent by remote write:</p>
      <Snippet text={`remote_write:\n  - url: ${location.origin}${BASE}/api/v1/write`} label="the configuration" />
    </Empty>
  );
}
