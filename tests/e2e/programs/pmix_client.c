/*
 * pmix_client: makes one libpmix call for each line of its input. ranks/pmix.py drives it.
 *
 * A line is a call's name and its arguments, with tabs between them:
 *     @RANK:NAMESPACE     a process
 *     +TYPE:KEY=VALUE     an info
 *     anything else       a word
 * The answer is a line of JSON: the status, and then what the call returned.
 */
#include <pmix.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define UNUSED __attribute__((unused))

enum {
    MOST = 32
};

struct arguments {
    char *words[MOST + 1];
    size_t word_count;
    pmix_proc_t procs[MOST];
    size_t proc_count;
    pmix_info_t infos[MOST];
    size_t info_count;
};

#define PROCS(in) (in)->proc_count ? (in)->procs : NULL, (in)->proc_count
#define INFOS(in) (in)->info_count ? (in)->infos : NULL, (in)->info_count

static pmix_proc_t self;
static FILE *results;     /* of the current call, each after a comma */
static int event_pipe[2]; /* carries pointers to texts, from libpmix's thread */

static void write_proc(FILE *out, const pmix_proc_t *proc)
{
    fprintf(out, "[\"%s\", %u]", proc->nspace, proc->rank);
}

static void write_array(FILE *out, const pmix_data_array_t *array)
{
    fputc('[', out);
    for (size_t i = 0; i < array->size; i++) {
        fputs(i ? "," : "", out);
        if (array->type == PMIX_PROC)
            write_proc(out, (pmix_proc_t *)array->array + i);
        else if (array->type == PMIX_STRING)
            fprintf(out, "\"%s\"", ((char **)array->array)[i]);
        else
            fputs("null", out);
    }
    fputc(']', out);
}

static void write_value(FILE *out, const pmix_value_t *value)
{
    switch (value->type) {
    case PMIX_STRING:
        fprintf(out, "\"%s\"", value->data.string);
        break;
    case PMIX_BOOL:
        fputs(value->data.flag ? "true" : "false", out);
        break;
    case PMIX_INT:
        fprintf(out, "%d", value->data.integer);
        break;
    case PMIX_UINT16:
        fprintf(out, "%u", value->data.uint16);
        break;
    case PMIX_UINT32:
    case PMIX_PROC_RANK:
        fprintf(out, "%u", value->data.uint32);
        break;
    case PMIX_SIZE:
        fprintf(out, "%zu", value->data.size);
        break;
    case PMIX_PROC:
        write_proc(out, value->data.proc);
        break;
    case PMIX_DATA_ARRAY:
        write_array(out, value->data.darray);
        break;
    default:
        fputs("null", out);
    }
}

static void write_infos(FILE *out, const pmix_info_t *infos, size_t count)
{
    fputs(",{", out);
    for (size_t i = 0; i < count; i++) {
        fprintf(out, "%s\"%s\":", i ? "," : "", infos[i].key);
        write_value(out, &infos[i].value);
    }
    fputc('}', out);
}

static pmix_status_t call_init(struct arguments *in UNUSED)
{
    pmix_status_t status = PMIx_Init(&self, NULL, 0);
    fputc(',', results);
    write_proc(results, &self);
    fprintf(results, ",\"%s\"", PMIx_Get_version());
    return status;
}

static pmix_status_t call_finalize(struct arguments *in)
{
    return PMIx_Finalize(INFOS(in));
}

static pmix_status_t call_abort(struct arguments *in)
{
    return PMIx_Abort(atoi(in->words[0]), in->words[1], PROCS(in));
}

static pmix_status_t call_put(struct arguments *in)
{
    pmix_status_t status = PMIx_Put(PMIX_GLOBAL, in->infos[0].key, &in->infos[0].value);
    return status == PMIX_SUCCESS ? PMIx_Commit() : status;
}

static pmix_status_t call_get(struct arguments *in)
{
    pmix_value_t *value;
    pmix_status_t status = PMIx_Get(in->procs, in->words[0], INFOS(in), &value);
    if (status == PMIX_SUCCESS) {
        fputc(',', results);
        write_value(results, value);
    }
    return status;
}

static pmix_status_t call_fence(struct arguments *in)
{
    return PMIx_Fence(PROCS(in), INFOS(in));
}

static pmix_status_t call_connect(struct arguments *in)
{
    return PMIx_Connect(PROCS(in), INFOS(in));
}

static pmix_status_t call_disconnect(struct arguments *in)
{
    return PMIx_Disconnect(PROCS(in), INFOS(in));
}

static pmix_status_t call_log(struct arguments *in)
{
    return PMIx_Log(INFOS(in), NULL, 0);
}

/* The words are a count of ranks and their command. */
static pmix_status_t call_spawn(struct arguments *in)
{
    pmix_app_t app = {.maxprocs = atoi(in->words[0]), .cmd = in->words[1], .argv = in->words + 1};
    pmix_nspace_t job = "";
    pmix_status_t status = PMIx_Spawn(INFOS(in), &app, 1, job);
    fprintf(results, ",\"%s\"", job);
    return status;
}

static pmix_status_t call_publish(struct arguments *in)
{
    return PMIx_Publish(INFOS(in));
}

static pmix_status_t call_lookup(struct arguments *in)
{
    pmix_pdata_t found = {0};
    snprintf(found.key, sizeof found.key, "%s", in->words[0]);
    pmix_status_t status = PMIx_Lookup(&found, 1, INFOS(in));
    if (status == PMIX_SUCCESS) {
        fputc(',', results);
        write_value(results, &found.value);
        fputc(',', results);
        write_proc(results, &found.proc);
    }
    return status;
}

static pmix_status_t call_unpublish(struct arguments *in)
{
    return PMIx_Unpublish(in->word_count ? in->words : NULL, INFOS(in));
}

static pmix_status_t call_construct(struct arguments *in)
{
    pmix_info_t *infos = NULL;
    size_t count = 0;
    pmix_status_t status = PMIx_Group_construct(in->words[0], PROCS(in), INFOS(in), &infos, &count);
    write_infos(results, infos, count);
    return status;
}

static pmix_status_t call_destruct(struct arguments *in)
{
    return PMIx_Group_destruct(in->words[0], INFOS(in));
}

static pmix_status_t call_query(struct arguments *in)
{
    pmix_query_t query = {in->words, INFOS(in)};
    pmix_info_t *infos = NULL;
    size_t count = 0;
    pmix_status_t status = PMIx_Query_info(&query, 1, &infos, &count);
    write_infos(results, infos, count);
    return status;
}

static void on_event(size_t handler UNUSED, pmix_status_t code UNUSED, const pmix_proc_t *source,
                     pmix_info_t *infos, size_t count, pmix_info_t *earlier UNUSED,
                     size_t earlier_count UNUSED, pmix_event_notification_cbfunc_fn_t done,
                     void *data)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    write_proc(out, source);
    write_infos(out, infos, count);
    fclose(out);
    if (write(event_pipe[1], &text, sizeof text) < 0)
        abort();
    done(PMIX_EVENT_ACTION_COMPLETE, NULL, 0, NULL, NULL, data);
}

static pmix_status_t call_listen(struct arguments *in)
{
    pmix_status_t code = atoi(in->words[0]);
    pmix_status_t handler = PMIx_Register_event_handler(&code, 1, NULL, 0, on_event, NULL, NULL);
    return handler < 0 ? handler : PMIX_SUCCESS;
}

static pmix_status_t call_next_event(struct arguments *in UNUSED)
{
    char *text;
    if (read(event_pipe[0], &text, sizeof text) < 0)
        return PMIX_ERROR;
    fprintf(results, ",%s", text);
    free(text);
    return PMIX_SUCCESS;
}

static pmix_status_t call_notify(struct arguments *in)
{
    pmix_data_range_t range = (pmix_data_range_t)atoi(in->words[1]);
    return PMIx_Notify_event(atoi(in->words[0]), &self, range, INFOS(in), NULL, NULL);
}

static pmix_status_t call_load_topology(struct arguments *in UNUSED)
{
    pmix_topology_t topology = {0};
    pmix_status_t status = PMIx_Load_topology(&topology);
    fprintf(results, ",\"%s\"", topology.source ? topology.source : "");
    return status;
}

static pmix_status_t call_allocate(struct arguments *in)
{
    pmix_info_t *infos;
    size_t count;
    return PMIx_Allocation_request(PMIX_ALLOC_NEW, INFOS(in), &infos, &count);
}

static pmix_status_t call_control(struct arguments *in)
{
    pmix_info_t *infos;
    size_t count;
    return PMIx_Job_control(&self, 1, INFOS(in), &infos, &count);
}

static pmix_status_t call_monitor(struct arguments *in)
{
    pmix_info_t *infos;
    size_t count;
    return PMIx_Process_monitor(in->infos, PMIX_ERROR, NULL, 0, &infos, &count);
}

static pmix_status_t call_get_credential(struct arguments *in)
{
    pmix_byte_object_t credential = {0};
    return PMIx_Get_credential(INFOS(in), &credential);
}

static pmix_status_t call_validate_credential(struct arguments *in)
{
    pmix_byte_object_t credential = {"forged", sizeof "forged"};
    pmix_info_t *infos;
    size_t count;
    return PMIx_Validate_credential(&credential, INFOS(in), &infos, &count);
}

static const struct {
    const char *name;
    pmix_status_t (*make)(struct arguments *in);
} calls[] = {
    {"init", call_init},
    {"finalize", call_finalize},
    {"abort", call_abort},
    {"put", call_put},
    {"get", call_get},
    {"fence", call_fence},
    {"connect", call_connect},
    {"disconnect", call_disconnect},
    {"log", call_log},
    {"spawn", call_spawn},
    {"publish", call_publish},
    {"lookup", call_lookup},
    {"unpublish", call_unpublish},
    {"construct", call_construct},
    {"destruct", call_destruct},
    {"query", call_query},
    {"listen", call_listen},
    {"next_event", call_next_event},
    {"notify", call_notify},
    {"load_topology", call_load_topology},
    {"allocate", call_allocate},
    {"control", call_control},
    {"monitor", call_monitor},
    {"get_credential", call_get_credential},
    {"validate_credential", call_validate_credential},
};

static void parse_proc(pmix_proc_t *proc, char *text)
{
    proc->rank = (pmix_rank_t)strtoul(strsep(&text, ":"), NULL, 10);
    snprintf(proc->nspace, sizeof proc->nspace, "%s", text);
}

static void parse_info(pmix_info_t *info, char *text)
{
    const char *type = strsep(&text, ":");
    const char *key = strsep(&text, "=");
    int number = atoi(text);
    if (strcmp(type, "str") == 0)
        PMIx_Info_load(info, key, text, PMIX_STRING);
    else if (strcmp(type, "bool") == 0)
        PMIx_Info_load(info, key, &(bool){strcmp(text, "True") == 0}, PMIX_BOOL);
    else if (strcmp(key, PMIX_PERSISTENCE) == 0)
        PMIx_Info_load(info, key, &(pmix_persistence_t){(uint8_t)number}, PMIX_PERSIST);
    else if (strcmp(key, PMIX_APPNUM) == 0)
        PMIx_Info_load(info, key, &number, PMIX_UINT32);
    else
        PMIx_Info_load(info, key, &number, PMIX_INT);
}

static pmix_status_t make_call(char *line)
{
    const char *name = strsep(&line, "\t");
    /* Never freed, since libpmix may use an event's infos after the call. */
    static struct arguments *in;
    in = calloc(1, sizeof *in);
    for (char *word; (word = strsep(&line, "\t"));) {
        if (word[0] == '@')
            parse_proc(&in->procs[in->proc_count++], word + 1);
        else if (word[0] == '+')
            parse_info(&in->infos[in->info_count++], word + 1);
        else
            in->words[in->word_count++] = word;
    }
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        if (strcmp(calls[i].name, name) == 0)
            return calls[i].make(in);
    }
    abort();
}

int main(void)
{
    if (pipe(event_pipe) < 0)
        return 1;
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, stdin) > 0) {
        line[strcspn(line, "\n")] = '\0';
        char *text;
        size_t size;
        results = open_memstream(&text, &size);
        pmix_status_t status = make_call(line);
        fclose(results);
        printf("[%d%s]\n", status, text);
        fflush(stdout);
        free(text);
    }
    free(line);
    return 0;
}
