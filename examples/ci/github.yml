# Save as .github/workflows/tests.yml, and put your own command in place of `cargo test`.
# The repository variables BACKSTORY_URL and BACKSTORY_SHA256 name a release archive; see docs/install.md.
name: Tests

on:
  push:
    branches: [main]
  pull_request:

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions:
      contents: read
      # For the last step alone.
      actions: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - name: Install backstory
        working-directory: ${{ runner.temp }}
        env:
          BACKSTORY_URL: ${{ vars.BACKSTORY_URL }}
          BACKSTORY_SHA256: ${{ vars.BACKSTORY_SHA256 }}
        run: |
          curl -fsSL --retry 3 -o backstory.tar.gz "$BACKSTORY_URL"
          echo "$BACKSTORY_SHA256  backstory.tar.gz" | sha256sum --check
          tar -xzf backstory.tar.gz --one-top-level=backstory --strip-components=1
          echo "$PWD/backstory/bin" >> "$GITHUB_PATH"

      # The runner signals the step's shell alone, so `exec` lets a cancellation reach backstory.
      # Only the last step needs `--bundle always --keep all`. With `--record on-failure` instead, green runs pay nothing.
      - name: Test
        run: exec backstory ci --timeout 1800 --retry 1 --bundle always --keep all -- cargo test --no-fail-fast

      - name: Keep the bundle
        if: always()
        uses: actions/upload-artifact@v4
        with:
          # In a matrix, add what tells the shards apart.
          name: backstory
          path: backstory-out
          if-no-files-found: ignore
          overwrite: true
          retention-days: 14

      # A fork's token cannot comment, so there the text goes to the job's summary alone.
      - name: Compare with the base
        if: ${{ !cancelled() && github.event_name == 'pull_request' }}
        continue-on-error: true
        env:
          GH_TOKEN: ${{ github.token }}
          BASE: ${{ github.event.pull_request.base.sha }}
          NUMBER: ${{ github.event.pull_request.number }}
          IS_FORK: ${{ github.event.pull_request.head.repo.full_name != github.repository }}
        run: |
          run=$(gh run list --workflow "$GITHUB_WORKFLOW" --commit "$BASE" --event push --json databaseId --jq '.[0].databaseId // empty')
          if [ -z "$run" ]; then echo "The base commit has no run."; exit 0; fi
          gh run download "$run" --name backstory --dir "$RUNNER_TEMP/base"
          backstory diff "$RUNNER_TEMP/base" backstory-out/ > "$RUNNER_TEMP/comment.md"
          cat "$RUNNER_TEMP/comment.md" >> "$GITHUB_STEP_SUMMARY"
          if [ "$IS_FORK" = false ]; then
            gh pr comment "$NUMBER" --edit-last --create-if-none --body-file "$RUNNER_TEMP/comment.md"
          fi
