project:
  type: website
  output-dir: _site
  # Pages run from here, so that each can import sitetools.
  execute-dir: project
  render:
    - index.qmd
    - tutorials/*.qmd
    - guides/*.qmd
    - reference/*.qmd

website:
  title: tidycv
  page-navigation: true
  sidebar:
    style: docked
    search: true
    contents:
      - text: Start here
        href: index.qmd
      - section: Tutorials
        contents:
          - tutorials/mercury.qmd
          - tutorials/swiss.qmd
          - tutorials/pku.qmd
          - tutorials/affairs.qmd
          - tutorials/contraception.qmd
      - section: Guides
        contents:
          - auto: guides/intervals.qmd
          - auto: guides/groups-and-time.qmd
          - auto: guides/recipes.qmd
          - auto: guides/models.qmd
          - auto: guides/coming-from.qmd
          - auto: guides/extending.qmd
          - auto: guides/troubleshooting.qmd
          - auto: guides/speed.qmd
          - auto: guides/architecture.qmd
      - section: Reference
        contents: reference/*.qmd

execute:
  daemon: false

format:
  html:
    # Other themes fetch web fonts, and MathJax comes from a CDN.
    theme: [default, styles.scss]
    html-math-method: mathml
    toc: true
    highlight-style: github
    code-overflow: wrap
    grid:
      body-width: 900px
