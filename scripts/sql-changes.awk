# Prints the statements that turn the released SQL into the present SQL.
# Usage: awk -f sql-changes.awk RELEASED_SCRIPT... present=1 [replaces_all=1] PRESENT_SCRIPT
#
# Those are the present statements that no released script has word for word. A statement that is
# unchanged must not run again: a repeated GRANT or REVOKE would make PostgreSQL count the users' own
# grants on that object as the extension's, and pg_dump would then leave them out.

# Between statements. A comment belongs to the statement directly below it.
statement == "" && /^(\\.*)?$/ { comment = ""; paragraph++; next }
statement == "" && /^--/ { comment = comment $0 "\n"; next }

# A statement ends at a line that ends in a semicolon, outside a body between $$ and $$.
{
    statement = statement $0 "\n"
    if (gsub(/\$\$/, "&") % 2) in_body = !in_body
    if (in_body || !/;$/) next

    if (present) {
        count++
        statements[count] = statement
        comments[count] = comment
        paragraphs[count] = paragraph
    } else {
        sub(/^CREATE OR REPLACE /, "CREATE ", statement)
        released[statement] = 1
        released_objects[commented_object(statement)] = 1
    }
    statement = comment = ""
}

# "FUNCTION f(text)" for a COMMENT ON that function, and "" for any other kind of statement.
function commented_object(text) {
    if (!sub(/^COMMENT ON /, "", text)) return ""
    sub(/ IS[ \n].*/, "", text)
    return text
}

function fail(message) {
    print "error: " message >"/dev/stderr"
    exit 1
}

END {
    if (statement != "") fail("this statement has no end:\n" statement)
    for (i = 1; i <= count; i++) {
        text = statements[i]
        if (text in released) continue
        # No ordinary role can make the SQL edition's extension, so its script need not fear their objects.
        if (replaces_all && text ~ /^CREATE (FUNCTION|VIEW) /) sub(/^CREATE /, "CREATE OR REPLACE ", text)
        # The COMMENT that follows a function or a view names it, with the types of any arguments.
        if (text ~ /^CREATE (FUNCTION|VIEW) /) {
            object = commented_object(statements[i + 1])
            if (object == "") fail("a COMMENT ON must follow this statement:\n" text)
            if (object in released_objects) sub(/^CREATE /, "CREATE OR REPLACE ", text)
        }
        if (last_paragraph && paragraphs[i] != last_paragraph) print ""
        last_paragraph = paragraphs[i]
        printf "%s%s", comments[i], text
    }
}
