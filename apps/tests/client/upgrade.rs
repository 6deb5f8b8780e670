use std::path::Path;
use std::sync::Arc;

use sumac_circuits::prelude::*;
use sumac_client::{Endpoint, Error, Wallet};
use sumac_kvstore::Disk;
use sumac_operator::{Ending, Options, Recovered, read_signing_key};
use sumac_primitives::Fr;
use sumac_proving::{Keys, Pool, PoolOptions};
use sumac_trace::Change;

use crate::common::{Backend, Service, keys_of_with};

/// Returns the key.
#[method]
fn echo(_cx: &Cx, key: Var<u64>) -> Var<u64> {
    key
}

fn keys(label: &str, backend: Backend, program: &Program) -> Arc<Keys> {
    let folder = keys_of_with(label, program, Suite::Poseidon, backend);
    Arc::new(Keys::open(&folder, program).unwrap())
}

/// Serves in this process, since the `sumac` binary lacks the upgraded program.
async fn serve(dir: &Path, keys: &Arc<Keys>, port: u16) -> sumac_operator::Service {
    let without_tables = PoolOptions {
        table_bytes: 0,
        ..PoolOptions::default()
    };
    let pool = Arc::new(Pool::new(keys.clone(), without_tables).unwrap());
    let mut options = Options::default();
    options.server.listen = ([127, 0, 0, 1], port).into();
    let recovered = Recovered::open(dir, options).unwrap();
    recovered.start(keys, pool).await.unwrap()
}

under_each_backend!(async a_connected_client_follows_an_upgrade);

async fn a_connected_client_follows_an_upgrade(backend: Backend) {
    let kv = sumac_apps::kv::program;
    let (old, new) = (
        keys("kv", backend, &kv()),
        keys("kv-2", backend, &kv().method::<echo>()),
    );
    let service = Service::init_with("kv", Suite::Poseidon, backend, &[]);
    let ann = Wallet::open(&service.wallet).unwrap().key("ann").unwrap();
    let (key, value) = ([Fr::from(1)], [Fr::from(7)]);

    let running = serve(&service.dir, &old, 0).await;
    let address = running.address();
    let endpoint = Endpoint::new(address.to_string()).service(service.id);
    let client = endpoint.connect().await.unwrap();
    let put = client.sign(&ann, "put", &[key[0], value[0]]).unwrap();
    let first = client.submit(&put).await.unwrap();
    let get = client.sign(&ann, "get", &key).unwrap();
    let unknown = client.call(&ann, "echo", &key).await;
    assert!(matches!(unknown, Err(Error::Input(_))));

    let governor = read_signing_key(&Disk::real(), &service.dir.join("governor.key")).unwrap();
    let upgrade = Change::Upgrade(new.release().clone());
    let governed = running.govern(|chain| chain.sign_amendment(&governor, upgrade));
    governed.await.unwrap();
    assert!(matches!(running.ended().await, Ending::Amended));
    running.shutdown().await.unwrap();
    let running = serve(&service.dir, &new, address.port()).await;

    // This reply leaves the client with fresh word from the service, and with the old schema.
    assert_eq!(client.submit(&get).await.unwrap().result(), Ok(&value[..]));
    let echoed = client.call(&ann, "echo", &key).await.unwrap();
    assert_eq!(echoed.result(), Ok(&key[..]));
    let again = client.submit(&put).await.unwrap();
    assert_eq!(again.receipt(), first.receipt());
    running.shutdown().await.unwrap();
}
