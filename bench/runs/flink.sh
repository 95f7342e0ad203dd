# The native operator against Flink's own.
enable flink
build
maven --quiet test-compile dependency:build-classpath -Dmdep.outputFile="$PWD/build/flink-jars.txt"
classes=build/embed/flink/maven/classes:build/embed/flink/maven/test-classes:$(cat build/flink-jars.txt)
javac -cp "$classes" -d build/flink-race bench/flink/FlinkRace.java
java -Xms6g -Xmx6g -XX:+UseParallelGC -cp "build/flink-race:$classes" FlinkRace build/results/flink.tsv "$only"
