import { Container } from "@mantine/core";
import { useEffect, type ReactNode } from "react";
import { Navigate, Route, Routes, useLocation } from "react-router";
import { Audit } from "../admin/Audit";
import { Namespaces } from "../admin/Namespaces";
import { Roles } from "../admin/Roles";
import { Tokens } from "../admin/Tokens";
import { Users } from "../admin/Users";
import { useStatus } from "../api/queries";
import { Cluster } from "../cluster/Cluster";
import { Listeners } from "../cluster/Listeners";
import { ConfigPage } from "../config/ConfigPage";
import { Configs } from "../configs/Configs";
import { Drafts } from "../releases/Drafts";
import { ReleasePage } from "../releases/ReleasePage";
import { Releases } from "../releases/Releases";
import { ServicePage } from "../services/ServicePage";
import { Services } from "../services/Services";
import { useAddress } from "../state/address";
import { session } from "../state/session";
import { useStore } from "../state/store";
import { language } from "../text";
import { Trouble } from "../ui/Trouble";
import { Waiting } from "../ui/Loaded";
import { Boundary } from "./Boundary";
import { Frame } from "./Frame";
import { LoginAgain, LoginPage } from "./Login";

export function App(): ReactNode {
  const [status, login, spoken] = [useStatus(), useStore(session), useStore(language)];
  const { pathname } = useLocation();
  const { namespace } = useAddress();
  useEffect(() => {
    document.documentElement.lang = spoken;
  }, [spoken]);

  if (!status.data)
    return <Container p="xl">{status.error ? <Trouble error={status.error} /> : <Waiting />}</Container>;
  if (status.data.auth && !login) return <LoginPage />;
  return (
    <Frame key={`${spoken} ${login?.user}`}>
      <Boundary key={`${pathname} ${namespace}`}>
        <Routes>
          <Route path="configs" element={<Configs />} />
          <Route path="config" element={<ConfigPage />} />
          <Route path="drafts" element={<Drafts />} />
          <Route path="releases" element={<Releases />} />
          <Route path="release" element={<ReleasePage />} />
          <Route path="listeners" element={<Listeners />} />
          <Route path="services" element={<Services />} />
          <Route path="service" element={<ServicePage />} />
          <Route path="cluster" element={<Cluster />} />
          <Route path="namespaces" element={<Namespaces />} />
          <Route path="users" element={<Users />} />
          <Route path="roles" element={<Roles />} />
          <Route path="tokens" element={<Tokens />} />
          <Route path="audit" element={<Audit />} />
          <Route path="*" element={<Navigate to="/configs" replace />} />
        </Routes>
      </Boundary>
      {status.data.auth && login && !login.token && <LoginAgain />}
    </Frame>
  );
}
