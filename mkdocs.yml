# `make docs` builds this site. tools/site_pages.py adds the pages that are not in docs/.
site_name: Pixlane
site_description: Turn image files into tensors, features, enhanced images and halftones
site_dir: build/site-docs
strict: true
use_directory_urls: false # Links then work in a site that is opened from the disk.

theme:
  name: material
  font: false # The theme's own fonts would come from the network.
  features: [content.code.copy, navigation.footer, navigation.indexes]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

hooks: [tools/site_pages.py]
watch: [README.md, CHANGELOG.md, CONTRIBUTING.md, include, python/pixlane]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            allow_inspection: false # Read the sources, and import nothing.
            extensions: [tools/site_docstrings.py]
            filters: ["!^_", "^__(call|getitem|iter|len)__$"]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            signature_crossrefs: true

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

not_in_nav: /source/

# The hook adds the Python reference and the headers to the section "Reference".
nav:
  - Home: index.md
  - Guides:
      - guides/train.md
      - guides/serve.md
      - guides/process-a-folder.md
      - guides/scans-and-stacks.md
      - guides/print.md
  - Setting up:
      - installing.md
      - migrating.md
      - exactness.md
  - Feeding models:
      - recipes.md
      - augmentation.md
      - targets.md
      - loader.md
      - data.md
      - trainers.md
      - serving.md
      - scikit-learn.md
      - clusters.md
  - Processing images:
      - filters.md
      - enhancement.md
      - measures.md
      - texture.md
      - scans.md
      - halftones.md
      - paths.md
  - Files and jobs:
      - command.md
      - jobs.md
      - files.md
      - colour.md
      - stacks.md
      - large-images.md
  - Accelerators:
      - devices.md
      - kernels.md
      - simulator.md
  - Reference:
      - operators.md
      - limits.md
  - The project:
      - performance.md
      - architecture.md
      - changelog.md
      - contributing.md
