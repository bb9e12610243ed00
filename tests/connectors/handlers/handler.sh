#!/bin/sh
# A handler whose instances are files, named ID@NODES, in live/. A test injects a fault by leaving
# shell code in before/OPERATION or after/OPERATION.
read -r lease
field() { value=${lease#*\"$1\":$2}; value=${value%%"$3"*}; }
field id '"' '"'; id=$value
field operation '"' '"'; operation=$value
field nodes '[' ']'; nodes=${value#\"}; nodes=${nodes%\"}
case $lease in '{"id":null'*) operation=list id=all ;; esac
printf '%s\n' "$lease" >>calls

# Children inherit the lock, so it shows whether anything of an earlier run still lives.
exec 9>"locks/$id"
[ "$operation" = status ] || flock -n 9 || echo "$id $operation" >>overlaps

# Stops here until the test opens the gate, if the test has made one.
gate() { [ ! -p "gates/$id" ] || { cat "gates/$id" & touch "gates/$id.reached"; wait; }; }

[ ! -e "before/$operation" ] || . "./before/$operation"
case $operation in
create) : >"live/$id@$nodes"; echo "{\"name\": \"vm-$id\"}" ;;
modify | undo) for old in live/"$id"@*; do [ "$old" = "live/$id@$nodes" ] || mv "$old" "live/$id@$nodes"; done ;;
delete) rm -f "live/$id@$nodes" ;;
status) [ -e "live/$id@$nodes" ] || exit 3 ;;
list) printf '{"leases": [%s]}\n' "$(ls live | sed 's/\(.*\)@.*/"\1"/' | paste -sd,)" ;;
esac
[ ! -e "after/$operation" ] || . "./after/$operation"
