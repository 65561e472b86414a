"""The `--help` panel and the usage example of each command."""

from typing import Any, NamedTuple

LOADING_PANEL = "Build a graph"
RANKING_PANEL = "Rank"
ANALYSIS_PANEL = "Explain and evaluate a ranking"
STORE_PANEL = "Query and manage the store"
ATTACHED_PANEL = "Use an existing Neo4j graph"


class CommandHelp(NamedTuple):
    panel: str | None
    example: str


COMMAND_HELP = {
    "demo": CommandHelp(LOADING_PANEL, "demo"),
    "fetch": CommandHelp(LOADING_PANEL, "fetch human"),
    "load": CommandHelp(LOADING_PANEL, "load interactions.tsv --layer ppi"),
    "build": CommandHelp(LOADING_PANEL, "build coexpression counts.tsv --neighbours 10"),
    "rank": CommandHelp(RANKING_PANEL, "rank NOTCH3 HTRA1 COL4A1 --method learned --name csvd --out csvd.tsv"),
    "loci": CommandHelp(RANKING_PANEL, "loci alzheimer.genes.out --out loci.tsv"),
    "explain": CommandHelp(ANALYSIS_PANEL, "explain COLGALT2 --run csvd"),
    "report": CommandHelp(ANALYSIS_PANEL, "report --run csvd --out csvd.html"),
    "enrich": CommandHelp(ANALYSIS_PANEL, "enrich pathways.gmt --run csvd"),
    "subnetwork": CommandHelp(ANALYSIS_PANEL, "subnetwork --top 20 --out top.graphml"),
    "layers": CommandHelp(STORE_PANEL, "layers"),
    "runs": CommandHelp(STORE_PANEL, "runs"),
    "drop": CommandHelp(STORE_PANEL, "drop csvd"),
    "query": CommandHelp(STORE_PANEL, "query novel_genes --param top=5"),
    "attach": CommandHelp(ATTACHED_PANEL, "attach --store bolt://localhost:7687"),
    "detach": CommandHelp(ATTACHED_PANEL, "detach --store bolt://localhost:7687"),
    "seeds": CommandHelp(None, "evaluate seeds --seeds known_genes.txt --method rwr-mh --method rwr"),
    "links": CommandHelp(None, "evaluate links --holdout gene --sample 200"),
    "cases": CommandHelp(None, "evaluate cases solved_cases.tsv"),
    "bias": CommandHelp(None, "evaluate bias --permutations 100"),
    "gwas": CommandHelp(None, "evaluate gwas NOTCH3 HTRA1 --confirmed confirmed_genes.txt"),
    "network": CommandHelp(None, "evaluate network NOTCH3 HTRA1"),
}


class HideTypesMixin:
    """Suppresses the `<bool>` or `<list[str]>` that Typer prints beside arguments and options without a metavar."""

    def get_params(self, ctx: Any) -> Any:
        parameters = super().get_params(ctx)  # type: ignore[misc]
        for parameter in parameters:
            if parameter.param_type_name == "argument" or not parameter.metavar:
                parameter.display_type_rich = lambda ctx: None
        return parameters
