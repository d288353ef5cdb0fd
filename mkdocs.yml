site_name: randjit
site_dir: build/site
use_directory_urls: false
hooks: [scripts/site_pages.py]
not_in_nav: |
  /cpp/
  /examples/
  /results/
validation:
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn

theme:
  name: material
  font: false
  features: [navigation.tabs, navigation.footer, content.code.copy, search.highlight]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [bindings/python]
          options:
            show_root_heading: true
            show_source: false
            show_if_no_docstring: true
            merge_init_into_class: true
            filters: ["!^_"]
            docstring_options: {warnings: false}
  - mkdoxy:
      save-api: build/site-api
      projects:
        cpp:
          src-dirs: core/include backends/include distributions bindings/c/include
          full-doc: true
          doxy-cfg:
            FILE_PATTERNS: "*.hpp *.h"
            EXCLUDE_PATTERNS: "*/detail/* */src/*"
            EXCLUDE_SYMBOLS: detail
            EXTRACT_ALL: true

nav:
  - Home: index.md
  - Start: [start/install.md, start/python.md, start/cpp.md, start/keys.md]
  - Migrate: [migrate/numpy.md, migrate/pytorch.md, migrate/jax.md, migrate/curand.md]
  - Guides:
      - guides/expressions.md
      - guides/monte-carlo.md
      - guides/pytorch.md
      - guides/models.md
      - guides/jax.md
      - guides/gradients.md
      - guides/tokens.md
      - guides/dask.md
      - guides/processes.md
      - guides/gpu.md
      - guides/other-frameworks.md
      - guides/own-distribution.md
      - guides/own-kernel.md
      - guides/speed.md
      - guides/troubleshooting.md
  - Reference:
      - reference/distributions.md
      - reference/vectors.md
      - reference/accuracy.md
      - reference/fills.md
      - reference/python.md
      - reference/cpp.md
      - reference/c.md
      - reference/command.md
      - reference/expressions.md
      - reference/header.md
      - reference/kernels.md
      - reference/math.md
      - reference/foreign-streams.md
      - reference/native-stream.md
      - reference/host.md
      - reference/stability.md
      - reference/glossary.md
  - Evidence: [evidence/platforms.md, evidence/performance.md, evidence/quality.md]
  - Develop:
      - develop/architecture.md
      - develop/contributing.md
      - develop/testing.md
      - develop/tuning.md
      - develop/gpu-check.md
      - changelog.md
