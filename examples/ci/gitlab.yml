# Save as .gitlab-ci.yml, and put your own image and command in place of Rust's and `cargo test`.
# The CI/CD variables BACKSTORY_URL and BACKSTORY_SHA256 name a release archive; see docs/install.md.
test:
  image: rust:1
  timeout: 45 minutes
  before_script:
    - curl -fsSL --retry 3 -o /tmp/backstory.tar.gz "$BACKSTORY_URL"
    - echo "$BACKSTORY_SHA256  /tmp/backstory.tar.gz" | sha256sum --check
    - tar -xzf /tmp/backstory.tar.gz -C /tmp --one-top-level=backstory --strip-components=1
    - export PATH="/tmp/backstory/bin:$PATH"
  script:
    # A job that reaches its own timeout may upload nothing, so backstory's is shorter.
    - backstory ci --timeout 1200 --record on-failure --retry 1 --junit junit.xml -- cargo test --no-fail-fast
  artifacts:
    when: always
    expire_in: 14 days
    paths: [backstory-out]
    reports:
      # The merge request shows each failure with its brief.
      junit: junit.xml
