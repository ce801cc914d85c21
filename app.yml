language: go
script:
  - go build -buildvcs=false -o judge ./cmd/judge
  - ./judge serve --store redis --data mysql
