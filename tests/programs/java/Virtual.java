import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;

public class Virtual {
    static long wander(int seed, CountDownLatch all) throws InterruptedException {
        long total = seed;
        all.countDown();
        all.await();
        for (int pass = 1; pass <= 3; pass++) {
            Thread.yield();
            total += pass;
        }
        return total;
    }

    public static void main(String[] arguments) throws InterruptedException {
        AtomicLong sum = new AtomicLong();
        // More are alive at once than there are rings.
        CountDownLatch all = new CountDownLatch(5000);
        List<Thread> threads = new ArrayList<>();
        try (ExecutorService executor = Executors.newThreadPerTaskExecutor(task -> {
            Thread thread = Thread.ofVirtual().unstarted(task);
            threads.add(thread);
            return thread;
        })) {
            for (int index = 0; index < 5000; index++) {
                int seed = 10 * index;
                executor.submit(() -> sum.addAndGet(wander(seed, all)));
            }
        }
        // A thread outlives its task, and one without a ring hands its events over only as it ends.
        for (Thread thread : threads) {
            thread.join();
        }
        Thread.startVirtualThread(() -> System.out.println(sum)).join();
    }
}
