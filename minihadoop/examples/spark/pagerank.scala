// Rank pages with GraphX: LINKS=links.txt minihadoop spark-shell < pagerank.scala
// Each line of LINKS, on HDFS, has two page numbers: from and to.
import org.apache.spark.graphx.GraphLoader

val ranks = GraphLoader.edgeListFile(sc, sys.env("LINKS")).staticPageRank(10).vertices
for ((page, rank) <- ranks.top(10)(Ordering.by(_._2))) println(s"page $page ranks $rank")
