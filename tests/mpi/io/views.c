/* Random views, buffers and hints, through every kind of call, against a list of places. */
#include "tests/mpi/io/scratch.h"

enum {
    TRIALS = 60,
    TILES = 7,
    SLOTS_MAX = 96,
    BACKGROUND = 0xee,
    FORM_COUNT = 8,
};

/* Each int of a tile belongs to one rank, or to none. */
struct plan {
    int displacement;
    int slots;
    int owners[SLOTS_MAX];
    bool is_big_endian;
    int block; /* unless 0, the owners take turns with that many slots each */
};

/* Evenly spaced runs have paths of their own. */
static void deal_blocks(struct plan *plan)
{
    int block = 1 + (int)random_below(3);
    int turn = block * (size + 1);
    if (turn > SLOTS_MAX)
        return;
    plan->block = block;
    plan->slots = turn * (1 + (int)random_below(SLOTS_MAX / turn));
    for (int i = 0; i < plan->slots; i++)
        plan->owners[i] = i % turn / block;
}

static struct plan draw_plan(void)
{
    struct plan plan = {.displacement = (int)random_below(9)};
    plan.slots = 1 + (int)random_below(SLOTS_MAX);
    plan.is_big_endian = random_below(4) == 0;
    uint32_t run = 1 + random_below(6);
    for (int i = 0; i < plan.slots; i++)
        plan.owners[i] = i && random_below(run) ? plan.owners[i - 1] : (int)random_below(size + 1);
    if (random_below(3) == 0)
        deal_blocks(&plan);
    return plan;
}

static int slots_of(const struct plan *plan, int owner, int *slots)
{
    int count = 0;
    for (int i = 0; i < plan->slots; i++)
        if (plan->owners[i] == owner)
            slots[count++] = i;
    return count;
}

static size_t place_of(const struct plan *plan, int owner, int index)
{
    int slots[SLOTS_MAX];
    int count = slots_of(plan, owner, slots);
    CHECK(count > 0);
    return plan->displacement + sizeof(int) * (index / count * plan->slots + slots[index % count]);
}

static MPI_Datatype own_slots(const struct plan *plan)
{
    int slots[SLOTS_MAX];
    MPI_Datatype type;
    if (plan->block == 0) {
        MPI_Type_create_indexed_block(slots_of(plan, rank, slots), 1, slots, MPI_INT, &type);
        return type;
    }
    int turn = plan->block * (size + 1);
    int rows = plan->slots / turn;
    MPI_Type_create_subarray(2, (int[]){rows, turn}, (int[]){rows, plan->block},
                             (int[]){0, rank * plan->block}, MPI_ORDER_C, MPI_INT, &type);
    return type;
}

static void set_view(MPI_File file, const struct plan *plan)
{
    MPI_Datatype list = own_slots(plan);
    MPI_Datatype tile, filetype;
    MPI_Type_create_resized(list, 0, plan->slots * (MPI_Aint)sizeof(int), &tile);
    MPI_Type_contiguous(1 + (int)random_below(3), tile, &filetype);
    MPI_Type_commit(&filetype);
    const char *native = random_below(2) ? "native" : "internal";
    MPI_File_set_view(file, plan->displacement, MPI_INT, filetype,
                      plan->is_big_endian ? "external32" : native, MPI_INFO_NULL);
    MPI_Type_free(&list);
    MPI_Type_free(&tile);
    MPI_Type_free(&filetype);
}

static void draw_hints(MPI_File file)
{
    set_number_hint(file, "cb_buffer_size", 30 + random_below(1500));
    set_number_hint(file, "cb_nodes", 1 + random_below(size + 1));
    set_number_hint(file, "ind_rd_buffer_size", 1 + random_below(500));
    set_number_hint(file, "ind_wr_buffer_size", 1 + random_below(500));
    set_hint(file, "romio_cb_write", random_below(3) ? "automatic" : "enable");
    MPI_File_set_atomicity(file, random_below(8) == 0);
}

struct job {
    MPI_File file;
    MPI_Offset offset;
    int *buffer;
    int count;
    MPI_Datatype type;
};

static MPI_Count write_somehow(struct job job)
{
    MPI_Status status;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_File_seek(job.file, job.offset, MPI_SEEK_SET);
    switch (random_below(FORM_COUNT)) {
    case 0:
        MPI_File_write(job.file, job.buffer, job.count, job.type, &status);
        break;
    case 1:
        MPI_File_iwrite_at_c(job.file, job.offset, job.buffer, job.count, job.type, &request);
        break;
    case 2:
        MPI_File_write_all(job.file, job.buffer, job.count, job.type, &status);
        break;
    case 3:
        MPI_File_write_at_all_c(job.file, job.offset, job.buffer, job.count, job.type, &status);
        break;
    case 4:
        MPI_File_iwrite_all(job.file, job.buffer, job.count, job.type, &request);
        break;
    case 5:
        MPI_File_iwrite_at_all(job.file, job.offset, job.buffer, job.count, job.type, &request);
        break;
    case 6:
        MPI_File_write_all_begin_c(job.file, job.buffer, job.count, job.type);
        MPI_File_write_all_end(job.file, job.buffer, &status);
        break;
    default:
        MPI_File_write_at_all_begin(job.file, job.offset, job.buffer, job.count, job.type);
        MPI_File_write_at_all_end(job.file, job.buffer, &status);
    }
    if (request != MPI_REQUEST_NULL)
        MPI_Wait(&request, &status);
    return count_in(&status, job.type);
}

static MPI_Count read_somehow(struct job job)
{
    MPI_Status status;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_File_seek(job.file, job.offset, MPI_SEEK_SET);
    switch (random_below(FORM_COUNT)) {
    case 0:
        MPI_File_read_c(job.file, job.buffer, job.count, job.type, &status);
        break;
    case 1:
        MPI_File_iread_at(job.file, job.offset, job.buffer, job.count, job.type, &request);
        break;
    case 2:
        MPI_File_read_all(job.file, job.buffer, job.count, job.type, &status);
        break;
    case 3:
        MPI_File_read_at_all(job.file, job.offset, job.buffer, job.count, job.type, &status);
        break;
    case 4:
        MPI_File_iread_all_c(job.file, job.buffer, job.count, job.type, &request);
        break;
    case 5:
        MPI_File_iread_at_all(job.file, job.offset, job.buffer, job.count, job.type, &request);
        break;
    case 6:
        MPI_File_read_all_begin(job.file, job.buffer, job.count, job.type);
        MPI_File_read_all_end(job.file, job.buffer, &status);
        break;
    default:
        MPI_File_read_at_all_begin_c(job.file, job.offset, job.buffer, job.count, job.type);
        MPI_File_read_at_all_end(job.file, job.buffer, &status);
    }
    if (request != MPI_REQUEST_NULL)
        MPI_Wait(&request, &status);
    return count_in(&status, job.type);
}

/* Draws every rank's share and enters it in IMAGE. Ours goes to JOB, SPACING ints apart. */
static void draw_shares(const struct plan *plan, char *image, struct job *job, size_t spacing)
{
    for (int owner = 0; owner < size; owner++) {
        int slots[SLOTS_MAX];
        uint32_t room = TILES * slots_of(plan, owner, slots);
        int offset = (int)random_below(room / 2 + 1);
        int count = (int)random_below(room - offset + 1);
        if (owner == rank) {
            job->offset = offset;
            job->count = count;
            job->buffer = case_allocate(count * spacing, sizeof(int));
        }
        for (int i = 0; i < count; i++) {
            uint32_t value = random_below(INT32_MAX);
            uint32_t stored = plan->is_big_endian ? __builtin_bswap32(value) : value;
            memcpy(image + place_of(plan, owner, offset + i), &stored, sizeof stored);
            if (owner == rank)
                job->buffer[i * spacing] = (int)value;
        }
    }
}

/* A read stops at the end of the file, which is also where MPI_SEEK_END leads. */
static void check_shortened(const struct plan *plan, struct job job, size_t length)
{
    MPI_File_set_size(job.file, (MPI_Offset)length);
    int slots[SLOTS_MAX];
    int end = 0;
    while (slots_of(plan, rank, slots) > 0 && place_of(plan, rank, end) < length)
        end++;
    MPI_Offset left = end > job.offset ? end - job.offset : 0;
    CHECK_EQUAL(read_somehow(job), left < job.count ? left : job.count);
    MPI_Offset position;
    MPI_File_seek(job.file, 0, MPI_SEEK_END);
    MPI_File_get_position(job.file, &position);
    CHECK_EQUAL(position, end);
}

static void run_trial(MPI_File file)
{
    struct plan plan = draw_plan();
    size_t length = plan.displacement + sizeof(int) * TILES * plan.slots;
    char *image = memset(case_allocate(length, 1), BACKGROUND, length);
    scratch_fill(image, length);
    set_view(file, &plan);
    draw_hints(file);

    size_t spacing = 1 + random_below(3);
    struct job job = {.file = file};
    MPI_Type_create_resized(MPI_INT, 0, (MPI_Aint)(spacing * sizeof(int)), &job.type);
    MPI_Type_commit(&job.type);
    draw_shares(&plan, image, &job, spacing);
    CHECK_EQUAL(write_somehow(job), job.count);
    scratch_expect(image, length);

    const int *written = job.buffer;
    job.buffer = case_allocate(job.count * spacing, sizeof(int));
    CHECK_EQUAL(read_somehow(job), job.count);
    CHECK(written && memcmp(job.buffer, written, job.count * spacing * sizeof(int)) == 0);
    if (job.count > 0) {
        MPI_Offset place;
        MPI_File_get_byte_offset(file, job.offset, &place);
        CHECK_EQUAL(place, place_of(&plan, rank, (int)job.offset));
    }
    check_shortened(&plan, job, length - sizeof(int) * random_below(TILES * plan.slots));
    MPI_Type_free(&job.type);
}

CASE(random_views_match_a_list_of_places, 1)
{
    MPI_File file = scratch_open();
    for (int trial = 0; trial < TRIALS; trial++)
        run_trial(file);
    scratch_close(&file);
}

CASE(a_view_is_given_back_after_its_types_are_freed, 1)
{
    MPI_File file = scratch_open();
    view_interleaved(file, "external32");
    MPI_Offset displacement = -1;
    MPI_Datatype etype, filetype;
    char datarep[MPI_MAX_DATAREP_STRING];
    MPI_File_get_view(file, &displacement, &etype, &filetype, datarep);
    CHECK_EQUAL(displacement, 0);
    CHECK(etype == MPI_INT);
    CHECK(strcmp(datarep, "external32") == 0);
    MPI_Aint lb, extent;
    MPI_Type_get_extent(filetype, &lb, &extent);
    CHECK_EQUAL(extent, size * sizeof(int));
    MPI_Type_free(&filetype);
    scratch_close(&file);
}

CASE(a_far_offset_in_a_huge_view_is_found_at_once, 1)
{
    MPI_File file = scratch_open();
    MPI_Datatype filetype;
    MPI_Type_vector_c((MPI_Count)1 << 40, 1, 3, MPI_INT, &filetype);
    MPI_Type_commit(&filetype);
    MPI_File_set_view(file, 5, MPI_INT, filetype, "native", MPI_INFO_NULL);
    MPI_Type_free(&filetype);
    MPI_Offset place;
    MPI_File_get_byte_offset(file, (MPI_Offset)1 << 39, &place);
    CHECK_EQUAL(place, 5 + ((MPI_Offset)12 << 39));

    MPI_Offset offset = ((MPI_Offset)1 << 30) + rank;
    int found = -1;
    MPI_File_write_at_all(file, offset, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_read_at(file, offset, &found, 1, MPI_INT, MPI_STATUS_IGNORE);
    CHECK_EQUAL(found, rank);
    CHECK_FILE_FAILS(file,
                     MPI_File_read_at(file, INT64_MAX / 8, &found, 1, MPI_INT, MPI_STATUS_IGNORE),
                     MPI_ERR_ARG);
    scratch_close(&file);
}

static int try_view(MPI_File file, MPI_Datatype filetype)
{
    MPI_Type_commit(&filetype);
    int code = MPI_File_set_view(file, 1, MPI_CHAR, filetype, "native", MPI_INFO_NULL);
    MPI_Type_free(&filetype);
    return code;
}

CASE(only_a_view_for_reading_may_overlap, 1)
{
    MPI_File file = scratch_open();
    scratch_fill("abcdef", 6);
    MPI_Datatype filetype;
    MPI_Type_vector(2, 3, 1, MPI_CHAR, &filetype);
    CHECK_FILE_FAILS(file, try_view(file, filetype), MPI_ERR_IO);

    MPI_File reader = open_file(scratch_path, MPI_MODE_RDONLY);
    MPI_Type_vector(2, 3, 1, MPI_CHAR, &filetype);
    try_view(reader, filetype);
    char found[8] = "";
    MPI_File_read_all(reader, found, 7, MPI_CHAR, MPI_STATUS_IGNORE);
    CHECK(strcmp(found, "bcdcdef") == 0);
    MPI_File_close(&reader);
    scratch_close(&file);
}

CASE(a_view_may_not_go_backwards, 1)
{
    MPI_File file = scratch_open();
    MPI_Datatype inner, filetype;
    MPI_Type_create_indexed_block(1, 1, (int[]){-1}, MPI_CHAR, &filetype);
    CHECK_FILE_FAILS(file, try_view(file, filetype), MPI_ERR_IO);
    MPI_Type_create_indexed_block(3, 1, (int[]){0, 5, 3}, MPI_CHAR, &inner);
    MPI_Type_contiguous(2, inner, &filetype);
    MPI_Type_free(&inner);
    CHECK_FILE_FAILS(file, try_view(file, filetype), MPI_ERR_IO);

    /* A block without data may lie anywhere. */
    MPI_Type_indexed(3, (int[]){1, 0, 1}, (int[]){4, 0, 6}, MPI_CHAR, &filetype);
    CHECK_EQUAL(try_view(file, filetype), MPI_SUCCESS);
    scratch_close(&file);
}

/* Each tile ascends, but reaches past the start of the next one. */
CASE(tiles_may_interlock, 1)
{
    MPI_File file = scratch_open();
    MPI_Datatype pair, filetype;
    MPI_Type_vector(2, 1, 3 * size, MPI_INT, &pair);
    MPI_Type_create_resized(pair, 0, (MPI_Aint)sizeof(int) * size, &filetype);
    MPI_Type_commit(&filetype);
    MPI_File_set_view(file, 4L * rank, MPI_INT, filetype, "native", MPI_INFO_NULL);
    MPI_Type_free(&pair);
    MPI_Type_free(&filetype);
    int numbers[] = {0, 3, 1, 4, 2, 5};
    for (int i = 0; i < 6; i++)
        numbers[i] = numbers[i] * size + rank;
    MPI_File_write_all(file, numbers, 6, MPI_INT, MPI_STATUS_IGNORE);
    expect_numbers(6 * size);
    scratch_close(&file);
}

CASE(one_bad_view_fails_at_every_rank, 1)
{
    MPI_File file = scratch_open();
    bool is_last = rank == size - 1;
    CHECK_FILE_FAILS(
        file, MPI_File_set_view(file, is_last ? -8 : 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL),
        MPI_ERR_ARG);
    CHECK_FILE_FAILS(
        file,
        MPI_File_set_view(file, 0, MPI_INT, is_last ? MPI_SHORT : MPI_INT, "native", MPI_INFO_NULL),
        MPI_ERR_TYPE);
    CHECK_FILE_FAILS(file, MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "ebcdic", MPI_INFO_NULL),
                     MPI_ERR_UNSUPPORTED_DATAREP);
    MPI_Offset place;
    MPI_File_get_byte_offset(file, 3, &place);
    CHECK_EQUAL(place, 3);
    scratch_close(&file);
}
