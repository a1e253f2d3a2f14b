import com.alibaba.nacos.api.config.ConfigService;
import com.alibaba.nacos.api.config.listener.AbstractFuzzyWatchEventWatcher;
import com.alibaba.nacos.api.config.listener.ConfigFuzzyWatchChangeEvent;
import com.alibaba.nacos.api.exception.NacosException;
import com.alibaba.nacos.api.naming.NamingService;
import com.alibaba.nacos.api.naming.listener.FuzzyWatchChangeEvent;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** The part of the driver that needs client 3.x. */
final class FuzzyWatch extends AbstractFuzzyWatchEventWatcher {
  /** The future has no deadline of its own. */
  private static final long TIMEOUT_S = 20;

  static Set<String> start(ConfigService client, String dataIdPattern, String groupPattern)
      throws ExecutionException, InterruptedException, NacosException, TimeoutException {
    var keys = client.fuzzyWatchWithGroupKeys(dataIdPattern, groupPattern, new FuzzyWatch());
    return new TreeSet<>(keys.get(TIMEOUT_S, TimeUnit.SECONDS));
  }

  static Set<String> start(NamingService client, String servicePattern, String groupPattern)
      throws ExecutionException, InterruptedException, NacosException, TimeoutException {
    var keys = client.fuzzyWatchWithServiceKeys(servicePattern, groupPattern, new OfServices());
    return new TreeSet<>(keys.get(TIMEOUT_S, TimeUnit.SECONDS).getData());
  }

  @Override
  public void onEvent(ConfigFuzzyWatchChangeEvent event) {
    Driver.emitChange(event.getDataId(), event.getGroup(), event.getChangedType());
  }

  private static final class OfServices
      extends com.alibaba.nacos.api.naming.listener.AbstractFuzzyWatchEventWatcher {
    @Override
    public void onEvent(FuzzyWatchChangeEvent event) {
      Driver.emitChange(event.getServiceName(), event.getGroupName(), event.getChangeType());
    }
  }
}
