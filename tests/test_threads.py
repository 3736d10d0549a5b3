import threading

from threadpoolctl import threadpool_limits

from gengap import threads


def test_work_is_shared_and_answered_in_order():
    meeting = threading.Barrier(2, timeout=120)  # which one thread alone would never pass

    def square(number):
        meeting.wait()
        return number**2

    threads.each(abs, [1], "Loading every BLAS")
    with threadpool_limits(2):
        assert threads.each(square, range(6), "Squaring") == [0, 1, 4, 9, 16, 25]
