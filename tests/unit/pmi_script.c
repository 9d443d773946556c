#include "tests/unit/pmi_script.h"

static char *on_the_wire(enum pmi_dialect dialect, const char *text)
{
    if (!*text)
        return text_copy("");
    if (dialect == PMI_1)
        return text_format("%s\n", text);
    return text_format(dialect == PMI_2_SLURM ? "%-6zu%s" : "%6zu%s", strlen(text), text);
}

static bool send_request(struct pmi_script *script, const char *request)
{
    char *wire = on_the_wire(script->dialect, request);
    bool sound = fake_pmi_host_feed(&script->host, bytes_of(wire));
    free(wire);
    return sound;
}

/* Replies are padded on the left for either kind of PMI-2 client. */
static void assert_reply(struct pmi_script *script, const char *reply)
{
    char *wire = on_the_wire(script->dialect == PMI_1 ? PMI_1 : PMI_2_MPICH, reply);
    assert_drained(&script->host.sent, wire);
    free(wire);
}

void script_open(struct pmi_script *script, enum pmi_dialect dialect)
{
    fake_pmi_host_open(&script->host, true);
    script->dialect = PMI_1;
    if (dialect != PMI_1)
        script_ask(script, "cmd=init pmi_version=2 pmi_subversion=0",
                   "cmd=response_to_init pmi_version=2 pmi_subversion=0 rc=0");
    script->dialect = dialect;
}

void script_close(struct pmi_script *script)
{
    fake_pmi_host_close(&script->host);
}

void script_ask(struct pmi_script *script, const char *request, const char *reply)
{
    if (!send_request(script, request))
        fail_msg("%s", script->host.err.text);
    assert_reply(script, reply);
}

void script_call(struct pmi_script *script, const char *request, const char *asked)
{
    script_ask(script, request, "");
    char *line = text_format("%s\n", asked);
    assert_drained(&script->host.asked, line);
    free(line);
}

void script_finish(struct pmi_script *script, bool ok, const char *value, const char *reply)
{
    pmi_session_finish(script->host.session, script->host.last_call, ok, value);
    assert_reply(script, reply);
}

void assert_pmi_refuses(enum pmi_dialect dialect, const char *request, const char *complaint)
{
    struct pmi_script script;
    script_open(&script, dialect);
    assert_false(send_request(&script, request));
    assert_contains(script.host.err.text, complaint);
    assert_drained(&script.host.asked, "");
    script_close(&script);
}
