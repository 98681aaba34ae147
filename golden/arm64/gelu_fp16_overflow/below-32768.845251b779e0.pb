
ByJSwSwSwSwSwSwSwSw