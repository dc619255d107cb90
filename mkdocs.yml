site_name: qfr
site_description: Quantum image recognition on Qiskit and Aer, with every result checked classically
use_directory_urls: false  # so that the built pages also work as plain files
strict: true
validation:
  anchors: warn
  omitted_files: warn

theme:
  name: material
  font: false  # the pages load nothing from elsewhere
  # With a page's contents on the left, tables and lines of code have room.
  features: [content.code.copy, navigation.sections, toc.integrate]
extra_css: [tables.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_source: false
            show_root_heading: true
            show_root_full_path: true
            heading_level: 2
            separate_signature: true
            show_signature_annotations: true
            line_length: 88
            merge_init_into_class: true
            filters: public

nav:
  - Start here: index.md
  - Results and checks: quantum-results.md
  - Faces:
      - imaging.md
      - faces.md
      - face-protocol.md
  - Linear algebra:
      - linear-algebra.md
      - block-encodings.md
      - circuits.md
  - Matching:
      - image-matching.md
      - qubo.md
      - graph-matching.md
  - Running:
      - noise.md
      - ibm.md
      - studies.md
      - extending.md
      - command-line.md
      - files.md
  - Evidence:
      - claims.md
      - measurements.md
      - data.md
  - API reference:
      - api/qfr.md
      - api/linalg.md
      - api/circuits.md
      - api/imaging.md
      - api/faces.md
      - api/optimize.md
      - api/matching.md
      - api/execution.md
      - api/studies.md
      - api/testing.md
  - Project:
      - architecture.md
      - contributing.md
