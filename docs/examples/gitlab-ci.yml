# Judges the app in this repository on three nodes. Set the CI variable JUDGE_REPOSITORY to the
# Git URL of the judge.
flash-sale:
  image: golang:1.26-bookworm
  before_script:
    - apt-get update -qq
    - DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends redis-server mariadb-server
    - git clone --depth 1 "$JUDGE_REPOSITORY" /tmp/judge
    - go -C /tmp/judge install ./cmd/judge
  script:
    - judge run --app . --min-score 1000 --min-accuracy 0.99 --out judge-results/ci
  artifacts:
    when: always
    paths: [judge-results/ci]
    reports:
      junit: judge-results/ci/junit.xml
