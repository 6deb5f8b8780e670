version: v2
inputs:
  - directory: ../../proto
    paths: [../../proto/sumac/v1/service.proto]
plugins:
  - local: protoc-gen-es
    out: src/generated
    opt: [target=ts, import_extension=js]
