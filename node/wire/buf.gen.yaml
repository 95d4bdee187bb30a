version: v2
clean: true
plugins:
  - local: protoc-gen-go
    out: internal/pb
    opt: paths=source_relative
