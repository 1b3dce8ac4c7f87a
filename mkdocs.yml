site_name: stainrs
site_description: Fast stain separation, normalization and augmentation for histopathology images
exclude_docs: "*.py*"
theme:
  name: mkdocs
  highlightjs: false
validation:
  anchors: warn
nav:
  - Start: index.md
  - Gallery:
      - gallery/normalize.md
      - gallery/mixup.md
      - gallery/tiles.md
      - gallery/measure.md
      - gallery/separate.md
      - gallery/switch.md
  - Methods:
      - stains.md
      - estimation.md
      - separation.md
      - normalization.md
      - augmentation.md
      - measuring.md
      - metrics.md
  - Interfaces:
      - command-line.md
      - report.md
      - slides.md
      - torch.md
      - migration.md
      - formats.md
  - Figures:
      - performance.md
      - quality.md
  - API: api.md
markdown_extensions:
  - pymdownx.superfences
  - pymdownx.highlight:
      noclasses: true
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            docstring_style: numpy
            docstring_options:
              warn_missing_types: false
              warn_unknown_params: false
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            show_source: false
