name: Fuzz

on:
  schedule:
    - cron: "17 3 * * 1"
  pull_request:
    paths: ["fuzz/**", "scripts/fuzz"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  fuzz:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - uses: dtolnay/rust-toolchain@1.95.0
      - run: scripts/fuzz --seconds ${{ github.event_name == 'pull_request' && 20 || 300 }}
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: findings
          path: fuzz/artifacts
