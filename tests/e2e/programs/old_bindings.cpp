// old_bindings: uses callbacks through the C++ bindings of MPI-2, and prints what they did.
#include <cstdio>
#include <mpi.h>

static int handled;
static int copied;
static int deleted;

static void add_and_one(const void *in, void *inout, int count, const MPI::Datatype &type)
{
    for (int i = 0; i < count && type == MPI::INT; i++)
        static_cast<int *>(inout)[i] += static_cast<const int *>(in)[i] + 1;
}

static void note_error(MPI::Comm &comm, int *code, ...)
{
    handled = comm.Get_size() == 2 && MPI::Get_error_class(*code) == MPI::ERR_RANK;
}

static int copy_value(const MPI::Comm &comm, int, void *state, void *in, void *out, bool &flag)
{
    copied = comm.Get_size() == 2 && state == &copied;
    *static_cast<void **>(out) = in;
    flag = true;
    return MPI::SUCCESS;
}

static int delete_value(MPI::Comm &comm, int, void *value, void *state)
{
    deleted += comm.Get_size() == 2 && value == &deleted && state == &copied;
    return MPI::SUCCESS;
}

static int reduce_with_own_operation(int value)
{
    MPI::Op op;
    op.Init(add_and_one, true);
    int result;
    MPI::COMM_WORLD.Allreduce(&value, &result, 1, MPI::INT, op);
    op.Free();
    return result;
}

static void copy_and_delete_an_attribute()
{
    int keyval = MPI::Comm::Create_keyval(copy_value, delete_value, &copied);
    MPI::COMM_WORLD.Set_attr(keyval, &deleted);
    MPI::COMM_WORLD.Dup().Free();
    MPI::COMM_WORLD.Delete_attr(keyval);
    MPI::Comm::Free_keyval(keyval);
}

static bool bad_send_throws(const MPI::Errhandler &handler)
{
    MPI::COMM_WORLD.Set_errhandler(handler);
    try {
        MPI::COMM_WORLD.Send(nullptr, 0, MPI::INT, 99, 0);
    } catch (MPI::Exception &exception) {
        return exception.Get_error_class() == MPI::ERR_RANK;
    }
    return false;
}

int main(int argc, char **argv)
{
    MPI::Init(argc, argv);
    int rank = MPI::COMM_WORLD.Get_rank();
    int reduced = reduce_with_own_operation(10 + rank);
    copy_and_delete_an_attribute();
    MPI::Errhandler own = MPI::Comm::Create_errhandler(note_error);
    bad_send_throws(own);
    own.Free();
    bool thrown = bad_send_throws(MPI::ERRORS_THROW_EXCEPTIONS);
    std::printf("%d reduced=%d copied=%d deleted=%d handled=%d thrown=%d\n", rank, reduced, copied,
                deleted, handled, thrown);
    MPI::Finalize();
    return 0;
}
